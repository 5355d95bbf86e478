//! What a field can hold.

use flatbuffers::Push;

/// A number, an enum, or a link to something that is already written.
pub trait Value: Copy {
    /// What stands for it in the file.
    type Stored: Push + Copy + 'static;

    fn stored(self) -> Self::Stored;
}

/// A value that lies in its table itself: a number or an enum.
pub trait Number: Value {
    /// Its size in the file.
    const BYTES: u64 = size_of::<Self::Stored>() as u64;

    /// Its bytes in the file, as a little-endian number.
    fn bits(self) -> u64;
}

macro_rules! numbers {
    ($($number:ty),*) => {$(
        impl Value for $number {
            type Stored = Self;

            fn stored(self) -> Self {
                self
            }
        }

        impl Number for $number {
            fn bits(self) -> u64 {
                let mut bytes = [0; 8];
                bytes[..size_of::<Self>()].copy_from_slice(&self.to_le_bytes());
                u64::from_le_bytes(bytes)
            }
        }
    )*};
}

numbers!(i8, u8, u16, i32, u32, i64, u64, f32);

impl Value for bool {
    type Stored = Self;

    fn stored(self) -> Self {
        self
    }
}

impl Number for bool {
    fn bits(self) -> u64 {
        self.into()
    }
}

/// Declares an enum of the schema, or the list of a union's members.
macro_rules! schema_enum {
    ($name:ident: $stored:ident { $($member:ident = $code:literal,)* }) => {
        #[allow(non_camel_case_types)]
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[repr($stored)]
        pub enum $name {
            $($member = $code,)*
        }

        impl $name {
            /// In the order of their codes.
            pub const MEMBERS: &[Self] = &[$(Self::$member),*];

            /// As the schema spells it.
            #[inline]
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$member => stringify!($member),)*
                }
            }

            /// Absent for a name that this schema does not have.
            #[inline]
            pub fn from_name(name: &str) -> Option<Self> {
                Self::MEMBERS.iter().copied().find(|member| member.name() == name)
            }

            /// Absent for a code that this schema does not have.
            #[inline]
            pub fn from_code(code: u64) -> Option<Self> {
                match code {
                    $($code => Some(Self::$member),)*
                    _ => None,
                }
            }
        }

        impl std::fmt::Debug for $name {
            #[inline]
            fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
                out.write_str(self.name())
            }
        }

        impl crate::Value for $name {
            type Stored = $stored;

            #[inline]
            fn stored(self) -> $stored {
                self as $stored
            }
        }

        impl crate::Number for $name {
            #[inline]
            fn bits(self) -> u64 {
                self as u64
            }
        }
    };
}
