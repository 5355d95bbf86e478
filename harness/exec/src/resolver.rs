//! A quicker way for a fuzzer to create interpreters.
//!
//! `TfLiteInterpreterCreate` builds a table of all the library's operators each time, which takes longer than most cases.
//! The C API also lets a caller resolve the operators itself. It exports none of them, but a delegate may read those of
//! a model's nodes. So each is learnt from an ordinary interpreter, the first time that a model needs it.

use std::collections::BTreeMap;
use std::ffi::{c_char, c_int, c_void};
use std::ptr::{null, null_mut};
use std::sync::{Mutex, MutexGuard};

use crate::library::{Core, Exports, Object, functions};

/// The `builtin_code` of every custom operator.
const CUSTOM: c_int = 32;
/// `kTfLiteDelegateFlagsAllowDynamicTensors`. Without it, applying a delegate would prepare the model's kernels.
const ALLOW_DYNAMIC_TENSORS: i64 = 1;

/// The start of `TfLiteRegistration`.
#[repr(C)]
struct Registration {
    functions: [*const c_void; 5],
    builtin_code: c_int,
    custom_name: *const c_char,
    version: c_int,
}

/// The start of `TfLiteContext`. `get_execution_plan` gives a count, which that many indices of nodes follow.
#[repr(C)]
struct Context {
    tensors_size: usize,
    get_execution_plan: unsafe extern "C" fn(*mut Context, *mut *const c_int) -> c_int,
    unused: [*const c_void; 5],
    get_node_and_registration:
        unsafe extern "C" fn(*mut Context, c_int, *mut Object, *mut *const Registration) -> c_int,
}

/// `TfLiteDelegate`.
#[repr(C)]
struct Delegate {
    resolver: *const Resolver,
    prepare: unsafe extern "C" fn(*mut Context, *const Delegate) -> c_int,
    buffer_functions: [*const c_void; 3],
    flags: i64,
    opaque_builder: *const c_void,
}

type FindBuiltin = unsafe extern "C" fn(*mut Search, c_int, c_int) -> *const Registration;
type FindCustom = unsafe extern "C" fn(*mut Search, *const c_char, c_int) -> *const Registration;

functions!(Api {
    set_resolver = "TfLiteInterpreterOptionsSetOpResolver"(Object, *const c_void, *const c_void, *mut c_void);
    create = "TfLiteInterpreterCreateWithSelectedOps"(Object, Object) -> Object;
});

/// A registration inside an interpreter that is never used or deleted.
struct Learnt(*const Registration);

// SAFETY: nothing writes to the registration, or frees it.
unsafe impl Send for Learnt {}

pub(crate) struct Resolver {
    api: Api,
    /// By the operator's code and version.
    learnt: Mutex<BTreeMap<(c_int, c_int), Learnt>>,
}

/// The model has an operator that is not learnt: a new one, a custom one, or one that the library lacks.
pub(crate) struct UnknownOperator;

/// What the library's questions share while it creates one interpreter.
struct Search<'a> {
    resolver: &'a Resolver,
    has_missed: bool,
}

unsafe extern "C" fn find_builtin(search: *mut Search, code: c_int, version: c_int) -> *const Registration {
    // SAFETY: the library passes on the pointer that `create` gave it, during that call.
    let search = unsafe { &mut *search };
    let found = search.resolver.learnt().get(&(code, version)).map(|learnt| learnt.0);
    search.has_missed |= found.is_none();
    found.unwrap_or(null())
}

unsafe extern "C" fn find_custom(search: *mut Search, _name: *const c_char, _version: c_int) -> *const Registration {
    // SAFETY: as in `find_builtin`.
    unsafe { (*search).has_missed = true };
    null()
}

/// The library calls this for each subgraph. It takes over no node.
unsafe extern "C" fn read_registrations(context: *mut Context, delegate: *const Delegate) -> c_int {
    // SAFETY: the delegate is the one in `learn`, and the context's functions are called as `common.h` says.
    unsafe {
        let mut learnt = (*(*delegate).resolver).learnt();
        let mut plan = null();
        if ((*context).get_execution_plan)(context, &raw mut plan) != 0 {
            return 0;
        }
        for &index in std::slice::from_raw_parts(plan.add(1), *plan as usize) {
            let (mut node, mut registration) = (null_mut(), null());
            let status = ((*context).get_node_and_registration)(context, index, &raw mut node, &raw mut registration);
            if status == 0 && (*registration).builtin_code != CUSTOM {
                learnt.entry(((*registration).builtin_code, (*registration).version)).or_insert(Learnt(registration));
            }
        }
    }
    0
}

impl Resolver {
    pub(crate) fn load(library: &dyn Exports) -> Result<Self, crate::Error> {
        Ok(Resolver { api: Api::load(library)?, learnt: Mutex::default() })
    }

    fn learnt(&self) -> MutexGuard<'_, BTreeMap<(c_int, c_int), Learnt>> {
        self.learnt.lock().expect("a panic ends the process")
    }

    /// Like `TfLiteInterpreterCreate`. It changes the options, which must not be used again.
    ///
    /// # Safety
    /// The model and the options are alive.
    pub(crate) unsafe fn create(&self, core: &Core, model: Object, options: Object) -> Result<Object, UnknownOperator> {
        let mut search = Search { resolver: self, has_missed: false };
        let (builtin, custom): (FindBuiltin, FindCustom) = (find_builtin, find_custom);
        // SAFETY: the library asks its questions only while it creates the interpreter, and `search` outlives that.
        unsafe {
            (self.api.set_resolver)(options, builtin as _, custom as _, (&raw mut search).cast());
            let interpreter = (self.api.create)(model, options);
            if !search.has_missed {
                return Ok(interpreter);
            }
            (core.delete)(interpreter);
            self.learn(core, model);
        }
        Err(UnknownOperator)
    }

    /// # Safety
    /// The model is alive.
    unsafe fn learn(&self, core: &Core, model: Object) {
        let known: Vec<(c_int, c_int)> = self.learnt().keys().copied().collect();
        let delegate = Delegate {
            resolver: self,
            prepare: read_registrations,
            buffer_functions: [null(); 3],
            flags: ALLOW_DYNAMIC_TENSORS,
            opaque_builder: null(),
        };
        // SAFETY: an interpreter that has taught something is never touched again, so it may outlive its model and its
        // delegate. Any other is deleted here, and nothing that points into it is kept.
        unsafe {
            let options = (core.options_create)();
            (core.add_delegate)(options, (&raw const delegate).cast_mut().cast());
            let teacher = (core.create)(model, options);
            (core.options_delete)(options);
            if teacher.is_null() || self.learnt().len() == known.len() {
                self.learnt().retain(|operator, _| known.binary_search(operator).is_ok());
                (core.delete)(teacher);
            }
        }
    }
}
