#pragma once

#include <functional>
#include <string>

namespace weft::onnx {

/// Calls `visit` with the folder's descriptor and each name in it.
void for_each_entry(const char* path, const std::function<void(int, const char*)>& visit);

/// A private, short-lived folder for one profile, since the runtime chooses that file's name. It is
/// in the capture's folder if there is one, which the recorder removes also after a kill.
class ProfileFolder {
 public:
  ProfileFolder();
  ProfileFolder(const ProfileFolder&) = delete;
  ProfileFolder& operator=(const ProfileFolder&) = delete;
  ~ProfileFolder();

  explicit operator bool() const { return !path_.empty(); }
  const char* path() const { return path_.c_str(); }
  std::string prefix() const { return path_ + "/profile"; }

 private:
  std::string path_;
};

}  // namespace weft::onnx
