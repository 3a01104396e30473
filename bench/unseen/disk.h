// Reads that really block on the disk.
#pragma once

namespace unseen {

/// Writes a file without a name in the working folder, which must be on a disk.
void prepare_disk();

/// Reads that file, past the page cache.
void read_disk();

}  // namespace unseen
