#include "field/apbs/elec_reader.hpp"

#include <map>
#include <set>

#include "base/limits.hpp"

namespace darkfield::apbs {
namespace {

constexpr std::string_view kMethods = "mg-auto mg-manual mg-para";
constexpr std::string_view kOtherMethods =
    "mg-dummy fe-manual tabi bem bem-manual pygbe geoflow geoflow-auto geoflow-manual pbam "
    "pbam-auto pbsam pbsam-auto";
constexpr std::string_view kElecKeywords =
    "mg-auto mg-manual mg-para name mol lpbe npbe pdie sdie srad temp ion srfm bcfl dime grid glen "
    "gcent fglen fgcent cglen cgcent pdime ofrac nlev etol chgm sdens swin gamma calcenergy "
    "calcforce write end";

constexpr double kLargestDielectric = 1e6, kHottest = 1e4, kShortestLength = 1e-4;
constexpr double kLargestValence = 100, kMostMolar = 100, kAnyNumber = 1e30;

class ElecReader {
 public:
  ElecReader(DeckWords& words, std::size_t molecules, Refusals& refusals, Observer& observer)
      : words_(words), molecules_(molecules), refusals_(refusals), observer_(observer) {}

  Calculation read() {
    for (std::string key; !(key = next_keyword(words_, "elec", made_.place)).empty();) {
      if (is_among(key, kOtherMethods)) {
        refuse(key, "the methods are mg-auto, mg-manual and mg-para");
        while (!next_keyword(words_, "elec", made_.place).empty()) continue;
        return made_;
      }
      given_.insert(key);
      if (!read_medium(key) && !read_grid(key) && !read_results(key) && !read_numerics(key) &&
          !read_unsupported(key))
        words_.refuse_unknown(key, "elec", kElecKeywords);
    }
    for (const std::string_view keys : {kMethods, {"mol"}, {"lpbe npbe"}, {"pdie"}, {"sdie"}})
      require(keys);
    for (const std::string_view key : {"srad", "temp", "dime"}) require(key);
    settle_grid();
    settle_salt();
    return made_;
  }

 private:
  struct Centre {
    std::optional<std::size_t> molecule;
    Vec3 point = {};
  };

  void refuse(const std::string& name, std::string_view reason) {
    refusals_.add(words_.place(), name, reason);
  }

  // One of the blank-separated `keys`.
  void require(std::string_view keys) const {
    if (std::ranges::any_of(given_, [&](const auto& key) { return is_among(key, keys); })) return;
    const std::vector<std::string_view> names = split(keys, ' ');
    made_.place.fail("this elec statement lacks {}",
                     join(std::vector<std::string>(names.begin(), names.end()), " or "));
  }

  std::size_t read_molecule() {
    if (molecules_ == 0) words_.place().fail("no molecule has been read; put read before elec");
    return words_.count("mol", 1, molecules_) - 1;
  }

  bool read_medium(const std::string& key) {
    PbMedium& medium = made_.medium;
    if (key == "mol") {
      made_.molecule = read_molecule();
    } else if (key == "lpbe" || key == "npbe") {
      medium.nonlinear = key == "npbe";
    } else if (key == "pdie" || key == "sdie") {
      (key == "pdie" ? medium.solute_dielectric : medium.dielectric) =
          words_.real(key, 1, kLargestDielectric);
    } else if (key == "srad") {
      medium.probe_radius = words_.real(key, 0, kLargestProbe);
    } else if (key == "temp") {
      medium.temperature = words_.real(key, 1, kHottest);
    } else if (key == "ion") {
      read_ion();
    } else if (key == "srfm") {
      const std::string surface = words_.choice(key, "mol smol spl2 spl4 0 1 2");
      if (!is_among(surface, "mol smol 0 1"))
        refuse("srfm " + surface, "the surface is the molecular one, mol or smol");
    } else if (key == "bcfl") {
      read_boundary();
    } else {
      return false;
    }
    return true;
  }

  // "charge Z conc C radius R" in any order, or the three numbers alone.
  void read_ion() {
    const bool is_bare = parse_real(words_.peek()).has_value();
    std::map<std::string, double> ion;
    for (const char* in_order : {"charge", "conc", "radius"}) {
      const std::string key = is_bare ? in_order : words_.keyword("the rest of the ion");
      if (!is_among(key, "charge conc radius") || ion.contains(key))
        words_.place().fail("an ion needs charge, conc and radius once each, not {}", quote(key));
      ion[key] = key == "charge" ? words_.real(key, -kLargestValence, kLargestValence)
                                 : words_.real(key, 0, key == "conc" ? kMostMolar : kLargestProbe);
    }
    ion_radius_ = std::max(ion_radius_, ion["radius"]);
    if (ion["charge"] != 0 && ion["conc"] > 0) salt_[ion["charge"]] += ion["conc"];
  }

  void read_boundary() {
    const std::string kind = words_.choice("bcfl", "zero sdh mdh focus map mem 0 1 2 4");
    if (is_among(kind, "map mem")) refuse("bcfl " + kind, "the solvent is uniform and endless");
    if (!is_among(kind, "zero 0")) return;
    observer_.warn(words_.place().text() +
                   ": bcfl zero is ignored: the potential falls to 0 far away, not at the grid's "
                   "faces");
  }

  bool read_grid(const std::string& key) {
    if (is_among(key, kMethods)) {
      method_ = key;
    } else if (key == "dime") {
      made_.size = words_.counts(key, 2, limits::kGridSide);
    } else if (key == "pdime") {
      made_.processors = words_.counts(key, 1, limits::kGridSide);
    } else if (is_among(key, "grid glen fglen cglen")) {
      lengths_[key] = words_.reals(key, kShortestLength, limits::kCoordinate);
    } else if (!is_among(key, "gcent fgcent cgcent")) {
      return false;
    } else if (words_.peek() == "mol") {
      words_.word("mol");
      centres_[key] = {read_molecule()};
    } else {
      centres_[key] = {std::nullopt, words_.reals(key, -limits::kCoordinate, limits::kCoordinate)};
    }
    return true;
  }

  bool read_results(const std::string& key) {
    if (key == "name") {
      made_.name = words_.word("the name");
    } else if (key == "calcenergy") {
      const std::string kind = words_.choice(key, "no total comps 0 1 2");
      made_.energies = is_among(kind, "no 0")      ? Energies::none
                       : is_among(kind, "total 1") ? Energies::total
                                                   : Energies::of_atoms;
    } else if (key == "calcforce") {
      const std::string kind = words_.choice(key, "no total comps 0 1 2");
      if (!is_among(kind, "no 0")) refuse("calcforce " + kind, "forces are not computed");
    } else if (key == "write") {
      read_write();
    } else {
      return false;
    }
    return true;
  }

  void read_write() {
    const std::string quantity = words_.choice(
        "write",
        "pot atompot charge smol sspl vdw ivdw lap edens ndens qdens dielx diely dielz kappa");
    const std::string format =
        words_.choice("the format of write", "dx gz dxbin flat uhbd avs mcsf");
    const std::string stem = words_.word("the name of the file to write");
    if (quantity != "pot") return refuse("write " + quantity, "only pot can be written");
    if (!is_among(format, "dx gz"))
      return refuse("write pot " + format, "the formats are dx and gz");
    made_.maps.push_back({stem + (format == "gz" ? ".dx.gz" : ".dx"), words_.place()});
  }

  // These steer APBS's own discretisation and solver.
  bool read_numerics(const std::string& key) {
    if (key == "chgm") {
      words_.choice(key, "spl0 spl2 spl4 0 1 2");
    } else if (is_among(key, "sdens swin ofrac nlev etol gamma")) {
      words_.real(key, -kAnyNumber, kAnyNumber);
    } else {
      return key == "useaqua";
    }
    return true;
  }

  bool read_unsupported(const std::string& key) {
    struct Unsupported {
      std::string_view keys;
      int values;
      std::string_view reason;
    };
    constexpr std::string_view kEquations = "the equations are lpbe and npbe";
    constexpr std::array<Unsupported, 6> kAll{{
        {"usemap", 2, "the coefficients come from the atoms"},
        {"writemat", 2, "only pot can be written"},
        {"async", 1, "a calculation is solved whole; run the deck that has no async"},
        {"zmem lmem mdie memv", 1, "there is no membrane"},
        {"lrpbe nrpbe", 0, kEquations},
        {"smpbe", 4, kEquations},
    }};
    for (const auto& [keys, values, reason] : kAll) {
      if (!is_among(key, keys)) continue;
      refuse(key, reason);
      for (int i = 0; i < values; ++i) words_.word("the values of " + key);
      return true;
    }
    return false;
  }

  void settle_grid() {
    const bool is_manual = method_ == "mg-manual";
    const std::string length = is_manual ? "glen" : "fglen",
                      centre = is_manual ? "gcent" : "fgcent";
    require(is_manual ? "glen grid" : length);
    require(centre);
    if (is_manual && given_.contains("glen") && given_.contains("grid"))
      made_.place.fail("this elec statement has both glen and grid; keep one");
    for (int a = 0; a < 3; ++a) {
      made_.spacing[a] = given_.contains(length) ? lengths_[length][a] / double(made_.size[a] - 1)
                                                 : lengths_["grid"][a];
    }
    made_.centred_on = centres_[centre].molecule;
    made_.centre = centres_[centre].point;
    if (method_ != "mg-para") made_.processors = {1, 1, 1};
  }

  void settle_salt() {
    constexpr double kRounding = 1e-6;
    PbMedium& medium = made_.medium;
    medium.salt.clear();
    double net = 0;
    for (const auto& [charge, concentration] : salt_) {
      medium.salt.insert(medium.salt.begin(), {charge, concentration});
      net += charge * concentration;
    }
    if (std::abs(net) > kRounding * medium.ionic_strength())
      made_.place.fail("the ions' charges add up to {:g} mol/l; the salt must be neutral", net);
    if (salt_.empty()) {
      medium.nonlinear = false;
    } else {
      medium.ion_radius = ion_radius_;
    }
  }

  DeckWords& words_;
  std::size_t molecules_;
  Refusals& refusals_;
  Observer& observer_;
  Calculation made_{words_.place()};
  std::set<std::string> given_;
  std::string method_;
  std::map<std::string, Vec3> lengths_;
  std::map<std::string, Centre> centres_;
  std::map<double, double> salt_;  // the concentration of each charge
  double ion_radius_ = 0;
};

}  // namespace

std::string next_keyword(DeckWords& words, std::string_view statement, const Place& start) {
  if (words.at_end() || is_among(words.peek(), "read elec apolar print quit"))
    start.fail("this {} statement has no end", statement);
  const std::string key = words.keyword("a keyword");
  return key == "end" ? "" : key;
}

Calculation read_elec(DeckWords& words, std::size_t molecules, Refusals& refusals,
                      Observer& observer) {
  return ElecReader(words, molecules, refusals, observer).read();
}

}  // namespace darkfield::apbs
