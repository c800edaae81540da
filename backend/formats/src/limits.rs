//! How much an import may hold.

const MIB: u64 = 1024 * 1024;

/// One file as given, packed or not.
pub const MAX_FILE_BYTES: u64 = 4096 * MIB;
/// Everything unpacked from the archives of one input.
pub const MAX_UNPACKED_BYTES: u64 = 8192 * MIB;
/// Past [`UNPACKED_ALLOWANCE`], an input may unpack to this many times its size. Results pack to about a tenth.
pub const MAX_COMPRESSION_RATIO: u64 = 200;
pub const UNPACKED_ALLOWANCE: u64 = 256 * MIB;
/// Archives within archives; gzip counts as one.
pub const MAX_ARCHIVE_DEPTH: usize = 4;
/// Files in the folders and archives of one input.
pub const MAX_FILES: usize = 100_000;
/// One row of a CSV, and one result without its logs and samples.
pub const MAX_ROW_BYTES: u64 = MIB;
/// All that is held at once, unless the options say: the JSON value being read, and what waits for other files.
pub const MEMORY_BYTES: u64 = 256 * MIB;
/// Objects and arrays within each other.
pub const MAX_JSON_DEPTH: usize = 100;
/// Of one point or eval in one run, where all are collected. Each is held against all the others.
pub const MAX_REPEATS: usize = 1000;
/// A zip's list of its files, which is held whole.
pub const MAX_DIRECTORY_BYTES: u64 = 64 * MIB;
/// A file's name, with the archives that it is in.
pub const MAX_NAME_BYTES: usize = 4096;
/// A longer server log keeps its end.
pub const MAX_LOG_BYTES: u64 = 16 * MIB;
/// The logs of one point share this equally, so that its export can be read back.
pub const MAX_POINT_LOG_BYTES: u64 = 48 * MIB;

pub(crate) fn in_words(bytes: u64) -> String {
    if bytes.is_multiple_of(1024 * MIB) {
        format!("{} GiB", bytes / 1024 / MIB)
    } else {
        format!("{} MiB", bytes / MIB)
    }
}
