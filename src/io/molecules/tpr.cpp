// GROMACS's run input, as far as its topology, positions and kind of boundary.
#include <charconv>
#include <cmath>
#include <cstdint>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/molecules/gromacs_system.hpp"
#include "io/molecules/readers.hpp"
#include "io/trajectories/xdr_stream.hpp"

namespace darkfield {
namespace {

constexpr int kOldestTpr = 58, kNewestTpr = 138;  // GROMACS 4.0 and 2026

enum class Joins : std::uint8_t { nothing, bond, link, short_link, settle };

// A kind of interaction. Files number the kinds that their version has, in this order.
struct Interaction {
  int since = 0;                 // the version that brought it
  int reals = 0, integers = 0;   // its parameters
  Joins joins = Joins::nothing;  // its first two atoms
  int atoms = 2;                 // in one entry of its list, if it joins any
};

std::vector<Interaction> interactions_of(int version) {
  constexpr Joins bond = Joins::bond, link = Joins::link, short_link = Joins::short_link,
                  settle = Joins::settle;
  const auto from = [&](int changed, int after, int before) {
    return version >= changed ? after : before;
  };
  const int born = from(113, 0, from(68, 5, 9));
  // clang-format off
  std::vector<Interaction> kinds{
      // Bonds: harmonic, GROMOS, Morse, cubic, connection, harmonic without exclusions, FENE,
      // tabulated with and without exclusions, restraint.
      {0, 4, 0, bond}, {0, 4, 0, bond}, {0, from(79, 6, 3), 0, bond}, {0, 3, 0, bond},
      {0, 0, 0, bond}, {0, 4, 0, short_link}, {0, 2, 0, bond}, {0, 2, 1, bond}, {0, 2, 1}, {70, 8},
      // Angles: harmonic, GROMOS, restricted, linear, two cross terms, Urey-Bradley, quartic,
      // tabulated.
      {0, 4}, {0, 4}, {98, from(134, 4, 2)}, {76, 4}, {0, 3}, {0, 4}, {0, from(79, 8, 4)}, {0, 6},
      {0, 2, 1},
      // Dihedrals: proper, Ryckaert-Bellemans, restricted, bending-torsion, Fourier, two improper,
      // tabulated, CMAP.
      {0, 4, 1}, {0, 12}, {98, from(134, 4, 2)}, {98, from(134, 12, 6)}, {0, 12}, {0, 4}, {0, 4, 1},
      {0, 2, 1}, {65, 0, 2},
      // Generalised Born.
      {60, born}, {61, born}, {61, born}, {72}, {72},
      // Pairs, Lennard-Jones, Buckingham, and the terms of the nonbonded energy.
      {0, 4}, {}, {0, 5}, {0, 4}, {0, 2}, {0, 3}, {}, {}, {}, {}, {}, {}, {}, {93}, {},
      // Polarisation: plain, of water, Thole's, anharmonic.
      {0, 1, 0, link}, {0, 6}, {0, from(127, 3, 4)}, {76, 3, 0, link},
      // Restraints on positions, distances, orientations, angles and dihedrals.
      {0, 12}, {90, 5, 1}, {0, 4, 2}, {}, {0, 3, 3}, {}, {0, 4, 1}, {0, 4, 1},
      {0, from(82, 6, 3), from(82, 0, 2)}, {},
      // Constraints with and without exclusions, and SETTLE.
      {0, 2, 0, bond}, {0, 2, 0, link}, {0, 2, 0, settle, from(78, 3, 1)},
      // Virtual sites on one, two, three, four or any number of atoms.
      {121, 0, 0, link}, {0, 1, 0, link, 3}, {118, 1, 0, link, 3}, {0, 2, 0, link, 4},
      {0, 2, 0, link, 4}, {0, 2, 0, link, 4}, {0, 3, 0, link, 4}, {0, 3, 0, link, 5},
      {0, 3, 0, link, 5}, {0, 1, 1, link},
      // Other terms of the energy, and its derivatives.
      {}, {117}, {}, {137}, {}, {}, {}, {}, {}, {69}, {66}, {}, {}, {}, {},
      {79}, {79}, {79}, {79}, {79}};
  // clang-format on
  std::erase_if(kinds, [&](const Interaction& kind) { return kind.since > version; });
  return kinds;
}

// The decimal that was written in the topology. Rounded to a float, the charges of a million
// waters would not add up to zero.
double as_written(float value) {
  std::array<char, 32> text{};
  double written = value;
  std::from_chars(text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr,
                  written);
  return written;
}

class TprReader {
 public:
  explicit TprReader(const Path& path) : in_(path) {}

  Topology read() {
    read_header();
    Cell cell{};
    if (has_box_) {
      for (Vec3& edge : cell.edges) edge = length_triple();
      skip_reals(18);
    }
    skip_reals(baths_ * (version_ < 69 ? 2 : 1));
    GromacsSystem system = read_system();
    std::vector<std::uint32_t> output_group = read_rest_of_topology();
    Frame frame;
    for (std::size_t i = 0; i < atoms_; ++i) frame.positions.push_back(length_triple());
    check_frame(in_.name(), 0, frame);
    skip_reals(3 * atoms_ * other_vectors_);

    Topology topology = expand_system(in_.name(), std::move(system));
    topology.positions = std::move(frame.positions);
    topology.output_group = std::move(output_group);
    constexpr std::array kKinds{CellKind::simulation, CellKind::open, CellKind::slab,
                                CellKind::other};
    const CellKind kind = kKinds[has_settings_ ? index_below(kKinds.size()) : 0];
    topology.stated = kind == CellKind::simulation || kind == CellKind::other
                          ? StatedCell{checked_cell(in_.name(), cell), kind}
                          : declared_cell(in_.name(), cell, {},
                                          {kind == CellKind::slab, kind == CellKind::slab, false});
    return topology;
  }

 private:
  void require(bool holds) const {
    if (!holds) fail("{}: the tpr file is damaged, or is from a modified GROMACS", in_.name());
  }

  // Since 2020 the body is packed: small types take their own size, and text has no padding.
  std::int32_t integer() { return in_.number<std::int32_t>(); }
  std::size_t index_below(std::size_t end) {
    const std::int32_t value = integer();
    require(value >= 0 && static_cast<std::size_t>(value) < end);
    return value;
  }
  std::size_t count() { return index_below(SIZE_MAX); }
  std::uint8_t byte() { return is_packed_ ? in_.number<std::uint8_t>() : integer(); }
  double real() { return load_xdr_real(in_.take(real_bytes_), real_bytes_); }
  Vec3 length_triple() { return {kNanometre * real(), kNanometre * real(), kNanometre * real()}; }
  void skip_reals(std::size_t count) { in_.skip(count * real_bytes_); }
  void skip_integers(std::size_t count) { in_.skip(count * 4); }
  std::string text() {
    in_.skip(4);
    const std::size_t size = index_below(XdrStream::kMostBytes);
    return {in_.take(is_packed_ ? size : round_up(size, 4)), size};
  }
  const std::string& symbol() { return symbols_[index_below(symbols_.size())]; }

  void read_header() {
    const std::string_view start(in_.take(8), 8);
    const std::size_t size = load<std::uint32_t>(start.data() + 4, std::endian::big);
    const std::string program(size < 256 ? std::string_view(in_.take(round_up(size, 4)), size)
                                         : "");
    if (!program.starts_with("VERSION"))
      fail("{}: not a tpr file: it does not start with GROMACS's version", in_.name());
    real_bytes_ = count();
    version_ = integer();
    if (version_ < kOldestTpr || version_ > kNewestTpr) {
      fail(
          "{}: this is tpr version {}, from GROMACS {}, and versions {} (GROMACS 4.0) to {} (2026) "
          "are read; give the .top file with a .gro file in its place",
          in_.name(), version_, quote(trim(program.substr(7))), kOldestTpr, kNewestTpr);
    }
    require(real_bytes_ == 4 || real_bytes_ == 8);
    if (version_ >= 77 && version_ <= 79) text();
    const std::int32_t generation = integer();
    if (version_ >= 81) text();
    atoms_ = index_below(limits::kAtoms + 1);
    baths_ = count();
    in_.skip((version_ < 62 ? 4 + real_bytes_ : 0) + (version_ >= 79 ? 4 : 0) + real_bytes_);
    has_settings_ = integer() != 0;
    const bool has_topology = integer() != 0, has_positions = integer() != 0;
    for (int i = 0; i < 2; ++i) other_vectors_ += integer() != 0 ? 1 : 0;
    has_box_ = integer() != 0;
    if (!has_topology || !has_positions)
      fail("{}: the tpr file lacks its topology or positions; make it again with gmx grompp",
           in_.name());
    is_packed_ = version_ >= 119 && generation >= 27;
    if (is_packed_ && program.find("2020-beta") != std::string::npos)
      fail(
          "{}: the betas of GROMACS 2020 wrote a form that no release reads; make it again with "
          "gmx grompp",
          in_.name());
    if (is_packed_) in_.skip(8);
    kinds_ = interactions_of(version_);
  }

  GromacsSystem read_system() {
    for (std::size_t left = count(); left > 0; --left) symbols_.push_back(text());
    symbol();
    read_parameters();
    GromacsSystem system;
    for (std::size_t left = count(); left > 0; --left) system.types.push_back(read_type());
    for (std::size_t left = count(); left > 0; --left) {
      system.blocks.push_back({index_below(system.types.size()), count()});
      integer();
      for (int state = 0; state < 2; ++state) skip_reals(3 * count());  // restrained positions
    }
    require(count() == atoms_ && system.atoms() == static_cast<double>(atoms_));
    if (version_ >= 103 && byte() != 0) read_lists(system.links, system.links);
    return system;
  }

  void read_parameters() {
    integer();
    std::vector<std::uint8_t> kinds;
    for (std::size_t left = count(); left > 0; --left) kinds.push_back(index_below(kinds_.size()));
    in_.skip((version_ >= 66 ? 8 : 0) + real_bytes_);
    for (const std::uint8_t index : kinds) {
      const Interaction& kind = kinds_[index];
      const bool has_length = kind.joins == Joins::short_link;
      is_short_.push_back(has_length && real() <= kLongestLink);
      skip_reals(kind.reals - (has_length ? 1 : 0));
      skip_integers(kind.integers);
    }
  }

  MoleculeType read_type() {
    struct Atom {
      double mass;
      std::size_t residue;
      std::int32_t atomic_number;
    };
    MoleculeType type;
    type.name = symbol();
    const std::size_t size = count(), residue_count = count();
    std::vector<Atom> atoms;
    while (atoms.size() < size) {
      const double mass = real(), charge = real();
      require(std::abs(charge) <= limits::kCharge);
      type.charges.push_back(real_bytes_ == 4 ? as_written(static_cast<float>(charge)) : charge);
      in_.skip(2 * real_bytes_ + (is_packed_ ? 4 : 8) + 4);  // state B, and types
      atoms.push_back({mass, index_below(residue_count), integer()});
    }
    type.labels.resize(size);
    for (AtomLabel& label : type.labels) label.name = ShortName(symbol());
    skip_integers(2 * size);
    std::vector<AtomLabel> residues;
    while (residues.size() < residue_count) {
      AtomLabel& residue = residues.emplace_back();
      residue.residue_name = ShortName(symbol());
      residue.residue = version_ >= 63 ? integer() : static_cast<std::int32_t>(residues.size());
      const char code = version_ >= 63 ? static_cast<char>(byte()) : ' ';
      if (is_letter(code)) residue.insertion_code = code;
    }
    for (std::size_t i = 0; i < size; ++i) {
      AtomLabel label = residues[atoms[i].residue];
      label.name = type.labels[i].name;
      label.atomic_number = gromacs_element(atoms[i].atomic_number, atoms[i].mass, label);
      type.labels[i] = label;
    }
    read_lists(type.bonds, type.links);
    skip_integers(count() + 1);  // charge groups
    const std::size_t excluding = count();
    skip_integers(count() + excluding + 1);
    return type;
  }

  // An entry is the index of its parameters, and its atoms.
  void read_lists(std::vector<Bond>& bonds, std::vector<Bond>& links) {
    for (const Interaction& kind : kinds_) {
      const std::size_t numbers = count();
      if (kind.joins == Joins::nothing) {
        skip_integers(numbers);
        continue;
      }
      require(numbers % (kind.atoms + 1) == 0);
      for (std::size_t left = numbers / (kind.atoms + 1); left > 0; --left) {
        const auto parameters = static_cast<std::size_t>(integer());  // -1 where there are none
        const bool is_short = parameters < is_short_.size() && is_short_[parameters];
        std::array<std::uint32_t, 5> at{};
        for (int i = 0; i < kind.atoms; ++i) at[i] = count();
        if (kind.atoms == 1) at = {at[0], at[0] + 1, at[0] + 2};
        if (kind.joins == Joins::bond || kind.joins == Joins::settle)
          bonds.push_back({at[0], at[1]});
        if (kind.joins == Joins::settle) bonds.push_back({at[0], at[2]});
        if (kind.joins == Joins::link || is_short) links.push_back({at[0], at[1]});
      }
    }
  }

  // Returns the atoms of compressed-x-grps, or none if that is all of them.
  std::vector<std::uint32_t> read_rest_of_topology() {
    constexpr int kGroupings = 10, kCompressedOutput = 7;
    if (version_ < 128) {
      const std::size_t types = count();
      skip_integers(types);
      skip_reals(types * (version_ >= 113 ? 0 : version_ >= 60 ? 5 : 3));
    }
    if (version_ >= 65) {
      const std::size_t maps = count(), side = index_below(maps > 0 ? 1000 : SIZE_MAX);
      skip_reals(maps * 4 * side * side);
    }
    for (int i = 0; i <= kGroupings; ++i) skip_integers(count());  // the groups, and their names
    std::vector<std::uint32_t> written;
    for (int grouping = 0; grouping < kGroupings; ++grouping) {
      // gmx convert-tpr cuts atoms from the system, but not from the groups.
      const std::size_t size = count();
      for (std::uint32_t atom = 0; atom < size; ++atom) {
        if (byte() == 0 && grouping == kCompressedOutput && size == atoms_) written.push_back(atom);
      }
    }
    if (version_ >= 120) {
      require(integer() == 0);
      skip_integers(count());
    }
    return written;
  }

  XdrStream in_;
  int version_ = 0;
  std::size_t real_bytes_ = 4;
  std::size_t atoms_ = 0, baths_ = 0;
  std::size_t other_vectors_ = 0;  // velocities and forces
  bool is_packed_ = false, has_box_ = false, has_settings_ = false;
  std::vector<Interaction> kinds_;
  std::vector<std::string> symbols_;
  std::vector<bool> is_short_;  // for each set of parameters
};

}  // namespace

Topology read_tpr(const Path& path) {
  return TprReader(path).read();
}

}  // namespace darkfield
