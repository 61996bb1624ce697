#include "io/folder.hpp"

#include <algorithm>
#include <set>

#include "base/earlier_files.hpp"

namespace darkfield {
namespace {

struct FolderEntries {
  std::vector<Path> files, folders;
};

FolderEntries entries_of(const Path& folder) {
  FolderEntries entries;
  std::error_code error, ignored;
  for (std::filesystem::directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with('.') || name == "__MACOSX") continue;
    (entry->is_directory(ignored) ? entries.folders : entries.files).push_back(entry->path());
  }
  if (error) fail("{}: cannot list the folder: {}", folder.string(), error.message());
  for (std::vector<Path>* paths : {&entries.files, &entries.folders})
    std::ranges::sort(*paths, [](const Path& a, const Path& b) { return a.native() < b.native(); });
  return entries;
}

// `seen` keeps a folder from being visited twice through symbolic links.
void add_files_under(const Path& folder, bool (*wanted)(const Path&), std::set<Path>& seen,
                     std::vector<Path>& files) {
  std::error_code ignored;
  const bool is_top = seen.empty();
  if (!seen.insert(std::filesystem::canonical(folder, ignored)).second) return;
  const FolderEntries entries = entries_of(folder);
  for (const Path& file : entries.files) {
    if (wanted(file) && (is_top || !is_own_output(file))) files.push_back(file);
  }
  for (const Path& inner : entries.folders) add_files_under(inner, wanted, seen, files);
}

}  // namespace

std::vector<Path> subfolders_of(const Path& folder) {
  return entries_of(folder).folders;
}

std::vector<Path> files_under(const Path& folder, bool (*wanted)(const Path&)) {
  std::set<Path> seen;
  std::vector<Path> files;
  add_files_under(folder, wanted, seen, files);
  return files;
}

}  // namespace darkfield
