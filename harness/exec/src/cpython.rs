//! A Python inside this process, with `python/driver.py` running on it.
//!
//! The wheel's native code then has the agent's allocator and signal handler, as any other runtime does.

use std::ffi::{CStr, CString, c_char, c_int};

use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_NOW};
use serde::de::DeserializeOwned;

use crate::Error;
use crate::library::{Object, functions};

const DRIVER: &str = include_str!("../python/driver.py");

functions!(Api {
    initialise = "Py_InitializeEx"(c_int);
    run = "PyRun_SimpleString"(*const c_char) -> c_int;
    module = "PyImport_AddModule"(*const c_char) -> Object;
    attribute = "PyObject_GetAttrString"(Object, *const c_char) -> Object;
    call = "PyObject_CallOneArg"(Object, Object) -> Object;
    from_text = "PyUnicode_FromString"(*const c_char) -> Object;
    to_text = "PyUnicode_AsUTF8"(Object) -> *const c_char;
    release = "Py_DecRef"(Object);
    print_error = "PyErr_Print"();
    give_up_lock = "PyEval_SaveThread"() -> Object;
    lock = "PyGILState_Ensure"() -> c_int;
    unlock = "PyGILState_Release"(c_int);
});

/// It is never shut down.
pub(crate) struct CPython {
    api: Api,
    /// The driver's function of that name.
    answer: Object,
}

// SAFETY: `answer` is used only under Python's global lock.
unsafe impl Sync for CPython {}

impl CPython {
    /// The environment says where Python and the wheel are. Call it once in a process.
    pub(crate) fn start() -> Result<Self, Error> {
        // SAFETY: loading Python runs no code of note. Its extension modules need its symbols to be global.
        let code = unsafe { Library::open(Some("libpython3.11.so.1.0"), RTLD_NOW | RTLD_GLOBAL) }?;
        let api = Api::load(&*std::mem::ManuallyDrop::new(libloading::Library::from(code)))?;
        let driver = CString::new(DRIVER).expect("the driver is text");
        // SAFETY: this is the documented order. The thread holds the lock from the first call until the last.
        unsafe {
            // 0 leaves the signals to the agent.
            (api.initialise)(0);
            if (api.run)(driver.as_ptr()) != 0 {
                return Err(Error::Python);
            }
            let answer = (api.attribute)((api.module)(c"__main__".as_ptr()), c"answer".as_ptr());
            (api.give_up_lock)();
            Ok(CPython { api, answer })
        }
    }

    /// Puts a question to the driver: a list of its name and its arguments. The driver catches what the wheel raises,
    /// so an error here is the harness's own.
    pub(crate) fn ask<T: DeserializeOwned>(&self, question: serde_json::Value) -> T {
        let (api, text) = (&self.api, CString::new(question.to_string()).expect("JSON escapes every zero byte"));
        // SAFETY: the lock is held throughout, and the result's text is copied before the result is released.
        let answer = unsafe {
            let state = (api.lock)();
            let argument = (api.from_text)(text.as_ptr());
            let result = (api.call)(self.answer, argument);
            if result.is_null() {
                (api.print_error)();
                panic!("the Python driver could not answer {question}");
            }
            let answer = CStr::from_ptr((api.to_text)(result)).to_owned();
            (api.release)(result);
            (api.release)(argument);
            (api.unlock)(state);
            answer
        };
        serde_json::from_slice(answer.as_bytes()).expect("the driver's answers have the agreed form")
    }
}
