// Every text reader, on its file as people, Windows and spreadsheets save it.
#include <fmt/format.h>

#include <clocale>
#include <cstdlib>
#include <locale>
#include <regex>

#include "base/text.hpp"
#include "config/options.hpp"
#include "device/user_kernel.hpp"
#include "fit/io/esp_files.hpp"
#include "fit/io/geometry_files.hpp"
#include "fit/io/resp_control.hpp"
#include "io/images/image_file.hpp"
#include "io/maps/map_files.hpp"
#include "io/models/darknet_files.hpp"
#include "io/models/sample_table.hpp"
#include "io/molecules/molecule_files.hpp"
#include "io/molecules/readers.hpp"
#include "support/files.hpp"

namespace darkfield::test::ordinary {
namespace {

// Each function below reads a file and summarises its contents in one line.

template <class Numbers>
std::string summary(const Numbers& numbers) {
  return fmt::format("{:.6g};", fmt::join(numbers, " "));
}

std::string summary(const std::vector<Vec3>& points) {
  std::string text;
  for (const Vec3& point : points) text += summary(point);
  return text;
}

std::string summary(const Atoms& atoms) {
  std::string text = summary(atoms.positions) + summary(atoms.charges);
  for (const AtomLabel& label : atoms.labels) text += fmt::format(" {}", label.name.view());
  return text;
}

std::string structure(const Path& path) {
  Observer observer;
  return summary(Atoms(read_structure(path, observer)));
}

template <auto kRead>
std::string topology(const Path& path) {
  EXPECT_EQ(molecule_file_kind(path), MoleculeFile::topology);
  LineReader reader(path);
  return summary(Atoms(kRead(reader)));
}

std::string points(const Path& path) {
  Observer observer;
  EXPECT_EQ(molecule_file_kind(path), MoleculeFile::point_table);
  return summary(read_points(path, observer));
}

std::string geometry(const Path& path) {
  Observer observer;
  std::string text;
  read_geometries(path, observer, [&](const Atoms& atoms) {
    text += fmt::format("{} {}", summary(atoms), atoms.labels.at(1).atomic_number);
  });
  return text;
}

std::string map(const Path& path) {
  const StoredMap read = read_map(path);
  return summary(read.grid.origin) + summary(read.grid.spacing) + summary(read.values) + read.units;
}

std::string esp(const Path& path) {
  const EspFile kind = esp_file_kind(path);
  LineReader reader(path);
  EspBlock block;
  if (kind == EspFile::gaussian) read_gaussian_esp(reader, block);
  if (kind == EspFile::espot) read_espot(reader, block);
  if (kind == EspFile::table) block = read_esp_table(reader);
  return fmt::format("{} {}{}", block.nuclei.size(), summary(block.points), summary(block.values));
}

std::string control(const Path& path) {
  EXPECT_TRUE(is_resp_control(path));
  LineReader reader(path);
  const RespControl read = read_resp_control(reader);
  const RespControl::Molecule& molecule = read.molecules.at(0);
  return fmt::format("{} {} {} {} {}", read.strength, molecule.total_charge.value_or(0),
                     molecule.centres.at(0).frozen, molecule.centres.at(1).element,
                     read.sums.at(0).charge);
}

std::string charges(const Path& path) {
  EXPECT_TRUE(is_charge_list(path));
  LineReader reader(path);
  std::vector<double> values;
  for (const auto& charge : read_charge_list(reader).charges) values.push_back(charge.value_or(9));
  return summary(values);
}

std::string beside(const Path& file, const Path& path) {
  return file.lexically_relative(path.parent_path()).string();
}

std::string cfg(const Path& path) {
  static const OptionTable table{{"spacing", Option::Type::reals}, {"file", Option::Type::file}};
  Observer observer;
  LineReader reader(path);
  const Section section = read_cfg(reader, path.parent_path(), observer).at(1);
  const Options options(section, table);
  return section.type + summary(options.triple("spacing")) + beside(options.file("file"), path);
}

std::string samples(const Path& path) {
  EXPECT_TRUE(is_sample_table(path));
  std::string text;
  for (const SampleRow& row : read_sample_table(path))
    text +=
        fmt::format("{} {};", beside(row.file, path), parse_cell(row.targets.at(0)).value_or(9));
  return text;
}

std::string names(const Path& path) {
  return join(read_names(path, 2), ";");
}

std::string data(const Path& path) {
  const DataFile read = read_data_file(path);
  return fmt::format("{} {}", read.classes.value_or(0),
                     read.names ? beside(read.names->find(), path) : "");
}

std::string images(const Path& path) {
  std::string text;
  for (const Path& image : list_images({&path, 1})) text += beside(image, path) + ";";
  return text;
}

std::string kernel(const Path& path) {
  const std::string source = read_kernel_files({&path, 1});
  std::vector<std::string_view> words;
  split_words(std::string_view(source).substr(source.find('\n')), words);
  return fmt::format("{}", fmt::join(words, " "));
}

enum Trait {
  kColumns = 1,    // fixed, so a tab can stand only for the blanks up to a tab stop
  kBlanksEnd = 2,  // a blank line ends a list
  kSheet = 4,      // a spreadsheet may have saved it
};

// A tilde stands for a blank that forms_of must not change.
std::vector<TextSample> clean_files() {
  const std::string places = "1.5 -2 3;4 5.25 -6;", atoms = places + "-0.5 0.25;";
  const std::string first = "ATOM      1  O   HOH A   1       1.500  -2.000   3.000",
                    second = "ATOM      2  H1  HOH A   1       4.000   5.250  -6.000";
  const std::string potentials = " -0.5 1.5 -2.0 3.0\n 0.25 4.0 5.25 -6.0\n";
  const std::string grid = "1.5 -2 3;0.5 0.5 0.5;-0.5 0.25;kT/e";
  std::vector<TextSample> all{
      {"a.pqr", structure, atoms + " O H1", first + " -0.5 1.5\n" + second + " 0.25 1.0\n"},
      {"a.pdb", structure, places + "; O H1", first + "\n" + second + "\n", kColumns},
      {"a.pdbqt", structure, atoms + " O H1",
       first + "  1.00  0.00    -0.500 OA\n" + second + "  1.00  0.00     0.250 HD\n", kColumns},
      {"a.mol2", structure, atoms + " O H1",
       "@<TRIPOS>MOLECULE\nwater\n2 0\nSMALL\nUSER_CHARGES\n@<TRIPOS>ATOM\n"
       "1 O 1.5 -2 3 O.3 1 HOH -0.5\n2 H1 4 5.25 -6 H 1 HOH 0.25\n"},
      {"a.cif", structure, places + "; O H1",
       "data_a\nloop_\n_atom_site.label_atom_id\n_atom_site.Cartn_x\n_atom_site.Cartn_y\n"
       "_atom_site.Cartn_z\nO 1.5 -2 3\nH1 4 5.25 -6\n"},
      {"a.psf", topology<read_psf>, "-0.5 0.25; O H1",
       "PSF\n\n 2 !NATOM\n 1 W 1 HOH O OT -0.5 15.9994 0\n 2 W 1 HOH H1 HT 0.25 1.008 0\n"},
      {"a.prmtop", topology<read_prmtop>, "-0.5 0.25; O H1",
       "%FLAG POINTERS\n%FORMAT(10I8)\n       2\n%FLAG ATOM_NAME\n%FORMAT(20a4)\nO   H1  \n"
       "%FLAG CHARGE\n%FORMAT(5E16.8)\n -9.11115000E+00  4.55557500E+00\n"},
      {"a.inpcrd", structure, places + ";",
       "water\n    2\n   1.5000000  -2.0000000   3.0000000   4.0000000   5.2500000  -6.0000000\n"},
      {"a.crd", structure, places + "; O H1",
       "* water\n*\n 2\n 1 1 HOH O 1.5 -2.0 3.0 W 1\n 2 1 HOH H1 4.0 5.25 -6.0 W 1\n"},
      {"a.data", structure, atoms + " 1 2",
       "water\n\n2 atoms\n0 9 xlo xhi\n0 9 ylo yhi\n0 9 zlo zhi\n\nAtoms # full\n\n1 1 1 -0.5 1.5 "
       "-2 3\n2 1 2 0.25 4 5.25 -6\n"},
      {"a.dump", structure, atoms + " 1 2",
       "ITEM: NUMBER OF ATOMS\n2\nITEM: BOX BOUNDS pp pp pp\n0 9\n0 9\n0 9\nITEM: ATOMS id type q "
       "x y z\n1 1 -0.5 1.5 -2 3\n2 2 0.25 4 5.25 -6\n"},
      {"a.extxyz", structure, atoms + " O H",
       "2\nLattice=\"9 0 0 0 9 0 0 0 9\"\nO 1.5 -2 3 -0.5\nH 4 5.25 -6 0.25\n"},
      {"a.txt", structure, atoms, "1.5 -2 3 -0.5\n4 5.25 -6 0.25\n"},
      {"a.csv", structure, atoms, "x,y,z,charge\n1.5,-2,3,-0.5\n4,5.25,-6,0.25\n", kSheet},
      {"points.csv", points, places, "name,x,y,z\nO,1.5,-2,3\nH,4,5.25,-6\n", kSheet},
      {"a.xyz", geometry, places + "0 0;   1", "2\nwater\nO 1.5 -2 3\nH 4 5.25 -6\n"},
      {"a.ac", geometry, atoms + " O H1 1",
       "Formula: H1 O1\nATOM      1  O   MOL     1       1.500  -2.000   3.000 -0.500000        "
       "oh\n"
       "ATOM      2  H1  MOL     1       4.000   5.250  -6.000  0.250000        ho\n",
       kColumns},
      {"a.dx", map, grid,
       "# in kT/e\nobject 1 class gridpositions counts 1 1 2\norigin 1.5 -2 3\ndelta 0.5 0 0\n"
       "delta 0 0.5 0\ndelta 0 0 0.5\nobject 3 class array items 2 data follows\n-0.5 0.25\n"},
      {"a.cube", map, grid,
       "water\nin kT/e\n 1 1.5 -2 3\n -1 0.5 0 0\n -1 0 0.5 0\n -2 0 0 0.5\n 8 8.0 0 0 0\n-0.5 "
       "0.25\n"},
      {"a.gesp", esp, "1 " + atoms,
       " ESP FILE - ATOMIC UNITS\n ATOMIC COORDINATES AND ESP CHARGES. #ATOMS = 1\n"
       " O 0.0 0.0 0.0 0.0\n ESP VALUES AND GRID POINT COORDINATES. #POINTS = 2\n" +
           potentials},
      {"a.espot", esp, "1 " + atoms, "    1    2\n                 0.0 0.0 0.0\n" + potentials},
      {"esp.txt", esp, "0 " + atoms, potentials},
      {"esp.csv", esp, "0 " + atoms, "x,y,z,potential\n1.5,-2,3,-0.5\n4,5.25,-6,0.25\n", kSheet},
      {"a.respin", control, "0.001 -1 true 1 0.25",
       "title\n &cntrl\n nmol = 1, qwt = 0.001,\n &end\n    1.0\nwater\n   -1    2\n    8   -1\n"
       "    1    0\n    1   0.25\n    1    2\n",
       kBlanksEnd},
      {"a.qin", charges, "-0.5 0.25;", " -0.500000  0.250000\n"},
      {"a.cfg", cfg, "grid0.5 1 1.5;é 1.png",
       "[net]\n[grid] # a\nspacing = 0.5, 1, 1.5\nfile = é~1.png\n"},
      {"t.csv", samples, "é 1.png -0.5;b.png 0.25;", "file,target\né~1.png,-0.5\nb.png,0.25\n",
       kSheet},
      {"a.names", names, "stop sign;café", "stop~sign\ncafé\n"},
      {"a.data", data, "2 é 1.png", "classes = 2\nnames = é~1.png\n"},
      {"a.list", images, "é 1.png;b.png;", "é~1.png\nb.png\n"},
      {"a.cl", kernel, "kernel void f() { }", "kernel void f() {\n}\n"},
  };
  all.insert(all.end(), other_text_samples.begin(), other_text_samples.end());
  return all;
}

std::string with(const std::string& text, const char* pattern, const char* replacement) {
  return std::regex_replace(text, std::regex(pattern), replacement);
}

// As unexpand(1) writes it.
std::string with_tab_stops(const std::string& text) {
  std::string result;
  std::size_t column = 0;
  for (const char c : text) {
    result += c;
    column = c == '\n' ? 0 : column + 1;
    if (column % 8 == 0 && result.ends_with("  "))
      result.replace(result.find_last_not_of(' ') + 1, std::string::npos, "\t");
  }
  return result;
}

std::vector<std::pair<std::string, std::string>> forms_of(const TextSample& sample) {
  const std::string& text = sample.text;
  std::vector<std::pair<std::string, std::string>> forms{
      {"clean", text},
      {"CRLF", with(text, "\n", "\r\n")},
      {"CR", with(text, "\n", "\r")},
      {"byte-order mark", "\xEF\xBB\xBF" + text},
      {"trailing blanks", with(text, "\n", " \t \n")},
      {"no final newline", text.substr(0, text.size() - 1)},
      {"blank lines at the end", text + "\n \n\n"},
      {"blank line at the start", "\n" + text},
      {"tabs", (sample.traits & kColumns) != 0 ? with_tab_stops(text) : with(text, " +", "\t")}};
  if ((sample.traits & kBlanksEnd) == 0)
    forms.emplace_back("blank lines", with(text, "\n", "\n\n"));
  if ((sample.traits & kSheet) == 0) return forms;
  const std::string commas = with(with(text, ",", ";"), "(\\d)\\.(\\d)", "$1,$2");
  const std::size_t header = text.find('\n');
  forms.insert(forms.end(),
               {{"semicolons and decimal commas", commas},
                {"tabs and decimal commas", with(commas, ";", "\t")},
                {"quotes", with(text, "[^,\n]+", "\"$&\"")},
                {"title rows", "Run 7,,,\n,,,\n" + text},
                {"a title of two lines", "\"Run 7\nof Tuesday\",,,\n" + text},
                {"a row of units", text.substr(0, header) + "\n,(a)" + text.substr(header)},
                {"header in capitals", upper(text.substr(0, header)) + text.substr(header)},
                {"typographic minus", with(text, "-", "−")},
                {"empty columns", with(text, "\n", ",,\n")}});
  return forms;
}

class OrdinaryFiles : public testing::Test {
 protected:
  OrdinaryFiles() {
    std::filesystem::create_directory(scratch / "mes données");
    for (const char* name : {"é 1.png", "b.png"}) write(name, "");
  }
  Path write(const std::string& name, const std::string& text) const {
    return scratch.write("mes données/" + name, with(text, "~", " "));
  }
  void expect_values(const TextSample& sample, const std::string& name,
                     const std::string& text) const {
    SCOPED_TRACE(name);
    EXPECT_NO_THROW(EXPECT_EQ(sample.read(write(name, text)), sample.expected));
  }

  Scratch scratch;
};

TEST_F(OrdinaryFiles, EveryFormGivesTheCleanValues) {
  for (const TextSample& sample : clean_files()) {
    for (const auto& [form, text] : forms_of(sample)) {
      SCOPED_TRACE(form);
      expect_values(sample, sample.name, text);
    }
    expect_values(sample, "Été " + upper(sample.name), sample.text);
    expect_values(sample, sample.name + ".GZ", sample.text);
  }
}

TEST_F(OrdinaryFiles, AHostsLocaleChangesNothing) {
  const Path source = scratch.write(
      "numbers",
      "LC_NUMERIC\ndecimal_point \",\"\nthousands_sep \".\"\ngrouping 3\nEND LC_NUMERIC\n");
  // It complains of the categories that are left out, and writes them all the same.
  const std::string command = fmt::format("localedef -c -i '{}' '{}' 2>/dev/null", source.string(),
                                          (scratch / "comma").string());
  ASSERT_NE(std::system(command.c_str()), -1);
  setenv("LOCPATH", (scratch / "").c_str(), 1);
  const bool made = std::setlocale(LC_NUMERIC, "comma") != nullptr;
  if (made) std::locale::global(std::locale(std::locale::classic(), "comma", std::locale::numeric));
  unsetenv("LOCPATH");
  if (!made) GTEST_SKIP() << "localedef made no locale; install Debian's locales";
  EXPECT_EQ(std::to_string(0.5), "0,500000");
  for (const TextSample& sample : clean_files()) expect_values(sample, sample.name, sample.text);
  std::locale::global(std::locale::classic());
}

TEST_F(OrdinaryFiles, DoubtfulFormsNameTheirCause) {
  const std::vector<TextSample> doubtful{
      {"a.csv", structure, "a.csv:2: x is 'n/a'", "name,x,y,z\nO,n/a,,3\nH,4,5,6\n"},
      {"a.csv", structure, "a.csv:1: x is 'n/a'", "O,n/a,2,3\nH,4,5,6\n"},
      {"a.csv", structure, "a.csv:3: the row is called 'Total'",
       "name,x,y,z\nO,1,2,3\nTotal,1,2,3\n"},
      {"a.csv", structure, "a.csv:2: the table has both '1,234' and '1.5'",
       "1.5,2,3\n4,5,\"1,234\"\n"},
      {"a.csv", structure, "a.csv:2: the table has both '1.234' and '1,5'", "4;5;1.234\n1,5;2;3\n"},
      {"a.csv", structure, "a.csv:3: a quote opens a cell",
       "name,x,y,z\nO,1,2,3\n\"H,4,5,6\nH,7,8,9\n"},
      {"a.csv", structure, "a.csv:2: the header above names x twice", "x,y,z,pos_x\n1,2,3,4\n"},
      {"a.xyz", structure, "claims 3 atoms, but has 2", "3\nwater\nO 1 2 3\nH 4 5 6\n"},
      {"a.csv", esp, "a.csv:3: the table has both '1.234'", "x;y;z;V\n1;2;3;0,5\n1.234;2;3;1\n"},
      {"t.csv", samples, "t.csv:2: the table has both '1.234'", "b.png;0,5\nb.png;1.234\n"},
      {"t.csv", samples, "t.csv:1: the comma of '1,234' may be decimal", "b.png,\"1,234\"\n"},
      {"a.pqr", structure, "x is '1,5', which is not a finite number; write decimals with a point",
       "ATOM 1 O HOH 1 1,5 2 3 0 1\n"},
      {"a.qin", charges, "a.qin:1: '0,25' may be one charge or two", "0,25\n0,75\n"},
      {"a.cfg", cfg, "not '0,5'; write decimals with a point", "[net]\n[grid]\nspacing=0,5\n"},
      {"a.pdb", structure, "a.pdb:1: the line has tabs",
       "ATOM\t1\tO\tHOH\tA\t1\t1.500\t-2.000\t3.000\n"},
      {"a.ac", geometry, "a.ac:1: the line has tabs",
       "ATOM\t1\tO\tMOL\t1\t1.500\t-2.000\t3.000\t0.5\toh\n"},
  };
  for (const TextSample& sample : doubtful) {
    const Path path = write(sample.name, sample.text);
    EXPECT_ERROR(sample.read(path), sample.expected);
  }
}

TEST_F(OrdinaryFiles, NamesInATableAreNotItsSyntax) {
  const Path path = write("a.csv", "name,x,y,z\nH5\",1,2,3\n\"two\nlines, \"\"#1\"\"\",4,5,6\n");
  EXPECT_EQ(points(path), "1 2 3;4 5 6;");
}

}  // namespace
}  // namespace darkfield::test::ordinary
