//! Keeps a library that calls `exit(0)` in this process from ending the run as if it had passed.

use std::io::Write;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::outcome::ExitStatus;

/// Tests may run cases on several threads at once.
static GUARDS: AtomicUsize = AtomicUsize::new(0);

/// While one of these lives, a call of `exit` ends the process as a red run, whatever its status.
pub struct ExitGuard(());

impl ExitGuard {
    pub fn new() -> Self {
        static REGISTERED: Once = Once::new();
        REGISTERED.call_once(register_handler);
        GUARDS.fetch_add(1, Ordering::SeqCst);
        Self(())
    }
}

impl Drop for ExitGuard {
    fn drop(&mut self) {
        GUARDS.fetch_sub(1, Ordering::SeqCst);
    }
}

#[cfg(not(target_os = "android"))]
fn register_handler() {
    // SAFETY: the handler takes no argument, and does not unwind.
    unsafe { libc::atexit(on_exit) };
}

/// Android's libc does not export `atexit`, which is only in the NDK's start-up object.
#[cfg(target_os = "android")]
fn register_handler() {
    use std::ffi::{c_int, c_void};
    use std::ptr::null_mut;

    unsafe extern "C" {
        fn __cxa_atexit(
            handler: extern "C" fn(*mut c_void),
            argument: *mut c_void,
            library: *mut c_void,
        ) -> c_int;
    }
    extern "C" fn handler(_: *mut c_void) {
        on_exit();
    }
    // SAFETY: the handler ignores its argument, and does not unwind. With no library named, it runs at exit.
    unsafe { __cxa_atexit(handler, null_mut(), null_mut()) };
}

extern "C" fn on_exit() {
    if GUARDS.load(Ordering::SeqCst) > 0 {
        let _ = std::io::stderr().write_all(
            b"error: the library under test called exit(), which ended the run; with isolation, only its case fails\n",
        );
        // SAFETY: the process is ending already, and this only chooses its status.
        unsafe { libc::_exit(ExitStatus::Red.code().into()) }
    }
}
