//! Turns an allocation that would abort the process into an error.

use crate::Error;

/// Smaller allocations skip the query of available memory.
const MIN_CHECKED_BYTES: usize = 256 << 20;

/// Fails unless `byte_count` bytes are available under the machine's, the container's and the process's limits.
pub fn check_memory(byte_count: usize, purpose: &'static str) -> Result<(), Error> {
    if byte_count < MIN_CHECKED_BYTES {
        return Ok(());
    }
    // The query fails on a platform that sysinfo does not support.
    let available_bytes = sysinfo::System::new().map_or(u64::MAX, |mut system| {
        system.refresh_memory();
        let container_bytes = system.cgroup_limits().map(|limits| limits.total_memory.saturating_sub(limits.rss));
        system.available_memory().min(container_bytes.unwrap_or(u64::MAX))
    });
    let mut reservation = Vec::<u8>::new();
    if byte_count as u64 > available_bytes || reservation.try_reserve_exact(byte_count).is_err() {
        return Err(Error::OutOfMemory { byte_count, purpose });
    }
    std::hint::black_box(reservation);
    Ok(())
}
