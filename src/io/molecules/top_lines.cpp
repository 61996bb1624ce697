#include "io/molecules/top_lines.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace darkfield {
namespace {

// Where GROMACS keeps its force fields, or may.
std::vector<Path> gromacs_library_folders() {
  std::vector<Path> folders;
  const auto add = [&](const char* variable, const char* within) {
    const char* value = std::getenv(variable);
    for (const std::string_view folder : split(value == nullptr ? "" : value, ':')) {
      if (!folder.empty()) folders.push_back(Path(folder) / within);
    }
  };
  add("GMXLIB", "");
  add("GMXDATA", "top");
  add("PATH", "../share/gromacs/top");
  for (const char* prefix : {"/usr/local/gromacs", "/usr/local", "/usr", "/opt/gromacs"})
    folders.push_back(Path(prefix) / "share/gromacs/top");
  return folders;
}

class TopPreprocessor {
 public:
  TopPreprocessor(std::vector<std::string>& missing, const TopLineVisitor& visit)
      : missing_(missing), visit_(visit), folders_(gromacs_library_folders()) {}

  void read(const Path& path) {
    LineReader reader(path);
    open_.push_back(path);
    std::vector<bool> branches;  // whether each open #ifdef is taken
    std::string joined;
    for (std::string_view line; reader.next(line);) {
      line = trim(line);
      joined += line;
      if (joined.size() > limits::kLineBytes) reader.fail("the continued line is too long");
      if (line.ends_with('\\')) {
        joined.back() = ' ';
        continue;
      }
      line = trim(std::string_view(joined).substr(0, joined.find(';')));
      const bool counts = std::find(branches.begin(), branches.end(), false) == branches.end();
      if (line.starts_with('#')) {
        take_directive(reader, trim(line.substr(1)), counts, branches);
      } else if (counts && !line.empty()) {
        take_line(reader, line);
      }
      joined.clear();
    }
    if (!branches.empty()) reader.fail("an #ifdef has no #endif");
    open_.pop_back();
  }

 private:
  void take_directive(const LineReader& reader, std::string_view line, bool counts,
                      std::vector<bool>& branches) {
    const std::string_view word(line.begin(), std::ranges::find_if_not(line, is_letter));
    const std::string_view rest = trim(line.substr(word.size()));
    const std::string name(rest.begin(), std::ranges::find_if(rest, is_blank));
    if (word == "ifdef" || word == "ifndef") {
      branches.push_back(macros_.contains(name) == (word == "ifdef"));
    } else if (word == "else" || word == "endif") {
      if (branches.empty()) reader.fail("#{} has no #ifdef before it", word);
      branches.back() = !branches.back();
      if (word == "endif") branches.pop_back();
    } else if (!counts) {
      return;
    } else if (word == "define") {
      macros_[name] = rest.substr(name.size());
    } else if (word == "undef") {
      macros_.erase(name);
    } else if (word == "include") {
      include(reader, rest);
    } else if (word == "error") {
      reader.fail("the topology stops with #error {}", quote(rest));
    } else {
      reader.fail("{} is no directive of GROMACS; a comment starts with a semicolon",
                  quote("#" + std::string(line)));
    }
  }

  void include(const LineReader& reader, std::string_view quoted) {
    constexpr std::size_t kDeepest = 32, kMostIncludes = 10'000;
    const std::size_t end = quoted.find_first_of("\">", 1);
    if (end == std::string_view::npos || (quoted[0] != '"' && quoted[0] != '<'))
      reader.fail("expected a file's name in double quotes after #include");
    const std::string name(quoted.substr(1, end - 1));
    if (open_.size() > kDeepest || ++includes_ > kMostIncludes)
      reader.fail(
          "#include goes more than {} deep, or comes over {} times; does a file include itself?",
          kDeepest, kMostIncludes);
    std::vector<Path> folders{open_.back().parent_path(), open_.front().parent_path(), ""};
    folders.insert(folders.end(), folders_.begin(), folders_.end());
    for (const Path& folder : folders) {
      if (std::error_code ignored; std::filesystem::is_regular_file(folder / name, ignored))
        return read(folder / name);
    }
    if (Path(name).parent_path().extension() != ".ff")
      reader.fail("cannot find {}, beside the topology or in GMXLIB", quote(name));
    missing_.push_back(name);
  }

  void take_line(const LineReader& reader, std::string_view line) {
    split_words(line, written_);
    words_.clear();
    for (const std::string_view word : written_) {
      const auto macro = macros_.find(word);
      if (macro == macros_.end() || macro->second.empty()) {
        words_.push_back(word);
      } else if (words_.size() < kMostWords) {
        split_words(macro->second, replaced_);
        words_.insert(words_.end(), replaced_.begin(), replaced_.end());
      }
    }
    visit_(reader, words_);
  }

  static constexpr std::size_t kMostWords = 100;  // later ones are never read

  std::vector<std::string>& missing_;
  const TopLineVisitor& visit_;
  std::vector<Path> folders_, open_;
  std::map<std::string, std::string, std::less<>> macros_;
  std::size_t includes_ = 0;
  std::vector<std::string_view> written_, replaced_, words_;
};

}  // namespace

void visit_top_lines(const Path& path, std::vector<std::string>& missing,
                     const TopLineVisitor& visit) {
  TopPreprocessor(missing, visit).read(path);
}

}  // namespace darkfield
