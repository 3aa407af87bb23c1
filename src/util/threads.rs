//! Whether the process has other threads, which make it unsafe to fork or to set an environment variable.

use std::time::Duration;

/// Whether the calling thread is the only one. Where the system does not tell, the main thread is taken to be.
pub fn is_only_thread() -> bool {
    // The system still counts a thread for a moment after it has been joined.
    for _ in 0..50 {
        match count() {
            None => return std::thread::current().name() == Some("main"),
            Some(..=1) => return true,
            Some(_) => std::thread::sleep(Duration::from_millis(2)),
        }
    }
    false
}

#[cfg(not(target_os = "macos"))]
fn count() -> Option<usize> {
    let stat = std::fs::read("/proc/self/stat").ok()?;
    // The count is field 20. Field 2 is the program's name in parentheses, and may hold any character.
    match String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(17)?.parse().ok()? {
        // qemu-user 7.2 writes this file itself, with no count. The host's list includes one thread of qemu's own.
        0 => Some(std::fs::read_dir("/proc/self/task").ok()?.count().saturating_sub(1)),
        count => Some(count),
    }
}

#[cfg(target_os = "macos")]
fn count() -> Option<usize> {
    let size = size_of::<libc::proc_taskinfo>() as libc::c_int;
    // SAFETY: the structure holds only integers, and the call writes at most `size` bytes into it.
    unsafe {
        let mut info: libc::proc_taskinfo = std::mem::zeroed();
        let written =
            libc::proc_pidinfo(libc::getpid(), libc::PROC_PIDTASKINFO, 0, (&raw mut info).cast(), size);
        (written == size).then_some(info.pti_threadnum as usize)
    }
}
