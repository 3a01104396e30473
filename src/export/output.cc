#include "export/output.h"

#include <fcntl.h>

namespace weft {

void Output::write(const Bytes& bytes) {
  file_.write(bytes.view());
  bytes_written_ += bytes.size();
  // A result is synced before it gets its name. Started early, the disk works while we format.
  // This is only a hint, which a pipe refuses; the sync reports the disk's errors.
  constexpr uint64_t kStretch = 8 * kMiB;
  for (; bytes_written_ - bytes_sent_to_disk_ >= kStretch; bytes_sent_to_disk_ += kStretch) {
    sync_file_range(file_.descriptor(), static_cast<off_t>(bytes_sent_to_disk_), kStretch,
                    SYNC_FILE_RANGE_WRITE);
    // What has reached the disk leaves the cache, so that its pages are used again. Fresh ones can
    // cost a virtual machine more than all the formatting.
    if (constexpr uint64_t kKept = 8 * kStretch; bytes_sent_to_disk_ >= kKept) {
      posix_fadvise(file_.descriptor(), static_cast<off_t>(bytes_sent_to_disk_ - kKept), kStretch,
                    POSIX_FADV_DONTNEED);
    }
  }
}

}  // namespace weft
