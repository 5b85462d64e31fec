#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// By default freed memory is kept for a second, in which a backfill frees tens of megabytes.
const PURGE_DELAY_MS: std::ffi::c_long = 20;

fn main() -> std::process::ExitCode {
    // SAFETY: options must not be set while other threads run, and none has started.
    unsafe { libmimalloc_sys::mi_option_set(libmimalloc_sys::mi_option_purge_delay, PURGE_DELAY_MS) };
    // SQLite allocates with the C library, whose arena for each thread would keep a page cache's worth of memory.
    // SAFETY: as above.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
    beliefd::cli::main()
}
