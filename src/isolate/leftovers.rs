//! What a run can leave behind in its process, to the harm of the next: threads, memory, open files and forks.

/// Runs may leave so many bytes and files behind, all told, before their child is replaced.
const MOST_BYTES: u64 = 64 << 20;
const MOST_FILES: i64 = 16;

/// What this process holds. Each is 0 where the system does not tell it.
#[derive(Clone, Copy, Default)]
pub struct Footprint {
    threads: u64,
    peak_bytes: u64,
    /// The lowest descriptor that is free.
    files: i64,
}

/// A number that rises and falls with this process's threads.
#[cfg(target_os = "linux")]
pub fn threads() -> u64 {
    use std::fs::File;
    use std::os::unix::fs::MetadataExt;

    static TASKS: std::sync::LazyLock<Option<File>> = std::sync::LazyLock::new(|| File::open("/proc/self/task").ok());
    TASKS.as_ref().and_then(|tasks| tasks.metadata().ok()).map_or(0, |found| found.nlink())
}

#[cfg(not(target_os = "linux"))]
pub fn threads() -> u64 {
    0
}

impl Footprint {
    #[cfg(unix)]
    pub fn now() -> Self {
        use std::os::fd::AsRawFd;

        // SAFETY: all zeros are a valid `rusage`, and the call fills in one of ours.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_SELF, &mut usage);
            usage
        };
        let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
        let threads = threads();
        let files = rustix::io::dup(std::io::stderr()).map_or(i64::MAX, |free| free.as_raw_fd().into());
        Self { threads, peak_bytes: usage.ru_maxrss as u64 * unit, files }
    }

    #[cfg(not(unix))]
    pub fn now() -> Self {
        Self::default()
    }

    /// Whether so much has been left behind since then that the next run needs a new process.
    pub fn is_outgrown(self) -> bool {
        let now = Self::now();
        now.threads > self.threads
            || now.peak_bytes > self.peak_bytes + MOST_BYTES
            || now.files - self.files > MOST_FILES
    }
}

/// Keeps a descriptor from any fork of this process, so that its pipe closes when this one dies.
#[cfg(unix)]
pub fn keep_from_forks(descriptor: libc::c_int) {
    use std::sync::atomic::{AtomicI32, Ordering};

    static DESCRIPTOR: AtomicI32 = AtomicI32::new(-1);
    extern "C" fn close_it() {
        // SAFETY: this may be called between a fork and an exec, and takes no pointer.
        unsafe { libc::close(DESCRIPTOR.swap(-1, Ordering::Relaxed)) };
    }
    DESCRIPTOR.store(descriptor, Ordering::Relaxed);
    // SAFETY: the handler lives as long as the process, and `fcntl` takes no pointer here.
    unsafe {
        libc::fcntl(descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
        libc::pthread_atfork(None, None, Some(close_it));
    }
}
