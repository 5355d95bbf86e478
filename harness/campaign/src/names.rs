//! The names of findings, which are also the names of their files.

/// A model's file may have a long name.
const LONGEST_SLUG: usize = 48;

/// The ASCII letters and digits of a text, in lower case, with a hyphen for each run of anything else.
pub(crate) fn slug(text: &str) -> String {
    let words: Vec<&str> =
        text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|it| !it.is_empty()).collect();
    let mut slug = words.join("-").to_ascii_lowercase();
    slug.truncate(LONGEST_SLUG);
    slug.trim_end_matches('-').into()
}

/// The slug of a model's file name, less its ending. A name with no ASCII letter or digit gives `model`.
pub(crate) fn slug_of_file(name: &str) -> String {
    let slug = slug(name.rsplit_once('.').map_or(name, |(stem, _)| stem));
    if slug.is_empty() { "model".into() } else { slug }
}

/// `wanted`, or else that with the first number that is not taken.
pub(crate) fn free_id(wanted: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2..).map(|number| format!("{wanted}-{number}"));
    std::iter::once(wanted.to_owned()).chain(numbered).find(|id| !is_taken(id)).expect("the numbers never end")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_file_name_gives_a_plain_id() {
        assert_eq!(slug_of_file("Face Landmark_v2.1.tflite"), "face-landmark-v2-1");
        assert_eq!(slug_of_file("../$(rm) <b>.tflite"), "rm-b");
        assert_eq!(slug_of_file("模型.tflite"), "model");
        assert_eq!(slug_of_file(&"a".repeat(300)).len(), LONGEST_SLUG);
    }

    #[test]
    fn an_id_that_is_taken_gets_a_number() {
        assert_eq!(free_id("pad", |_| false), "pad");
        assert_eq!(free_id("pad", |id| ["pad", "pad-2"].contains(&id)), "pad-3");
    }
}
