//! Lets a C++ exception end the process with its own text.

/// Makes a call into a library. If that throws and nothing in it catches, C++ prints the exception and aborts.
///
/// Without this, the exception would reach a `catch_unwind`, and Rust would abort without saying what it was.
#[inline(never)]
pub fn uncaught<T>(call: impl FnOnce() -> T) -> T {
    // The search for a handler ends at a frame that has no return address.
    #[cfg(all(any(target_os = "linux", target_os = "android"), panic = "unwind"))]
    {
        // SAFETY: this only changes the unwind table, and adds no instruction.
        #[cfg(target_arch = "x86_64")]
        let () = unsafe { std::arch::asm!(".cfi_undefined rip") };
        // SAFETY: as above.
        #[cfg(target_arch = "aarch64")]
        let () = unsafe { std::arch::asm!(".cfi_undefined x30") };
    }
    // A tail call would give up this frame.
    std::hint::black_box(in_own_frame(call))
}

/// Keeps the closure's clean-up code out of the frame above.
#[inline(never)]
fn in_own_frame<T>(call: impl FnOnce() -> T) -> T {
    call()
}
