//! A worker's use of memory, where the system tells it and lets it be tuned.

/// When memory runs out, the system should take a worker rather than the process that reports.
pub fn raise_oom_score() {
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
}

/// Keeps freed buffers for the next case, which saves a page fault for every 4 KB of each large one.
pub fn keep_freed_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: only tunes the allocator.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 32 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 128 << 20);
        // Fast bins would be merged again for every case, each time that a large block is freed.
        libc::mallopt(libc::M_MXFAST, 0);
    }
}

/// The bytes of private memory that a process holds, where `/proc` tells.
pub fn private_memory(pid: u32) -> Option<u64> {
    kilobytes(&format!("/proc/{pid}/status"), "RssAnon:")
}

pub fn machine_memory() -> Option<u64> {
    kilobytes("/proc/meminfo", "MemTotal:")
}

fn kilobytes(file: &str, field: &str) -> Option<u64> {
    let text = std::fs::read_to_string(file).ok()?;
    Some(text.split_once(field)?.1.split_whitespace().next()?.parse::<u64>().ok()? * 1024)
}
