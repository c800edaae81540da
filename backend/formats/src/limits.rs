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
/// One row of a CSV.
pub const MAX_ROW_BYTES: u64 = MIB;
/// One JSON object, which must be held in memory. Arrays and lines of them are streamed.
pub const MAX_DOCUMENT_BYTES: u64 = 512 * MIB;
/// A longer server log keeps its end.
pub const MAX_LOG_BYTES: u64 = 16 * MIB;

pub(crate) fn in_words(bytes: u64) -> String {
    if bytes.is_multiple_of(1024 * MIB) {
        format!("{} GiB", bytes / 1024 / MIB)
    } else {
        format!("{} MiB", bytes / MIB)
    }
}
