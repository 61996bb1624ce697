// The keys of [restraint], and what they ask of a fit.
#include "base/limits.hpp"
#include "base/readable.hpp"
#include "base/text.hpp"
#include "field/values.hpp"
#include "fit/fit_sections.hpp"

namespace darkfield {
namespace {

using Type = Option::Type;
using Group = RestraintPlan::Group;

// Splits at blanks, except those beside a comma, a colon or a dash.
std::vector<std::string> group_texts(std::string_view text) {
  std::vector<std::string> groups(1);
  const auto joins = [](char c) { return c == ',' || c == ':' || c == '-'; };
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = trim(text.substr(at));
    if (is_blank(text[at]) && !groups.back().empty() &&
        (joins(groups.back().back()) || (!rest.empty() && joins(rest[0])))) {
      continue;
    }
    if (is_blank(text[at])) {
      groups.emplace_back();
    } else {
      groups.back() += text[at];
    }
  }
  std::erase(groups, "");
  return groups;
}

// `budget` is how many more atoms the key may list.
std::optional<AtomGroup> parse_atoms(std::string_view text, const Place& place,
                                     std::int64_t& budget) {
  AtomGroup atoms;
  for (const std::string_view run : split(text, ',')) {
    const std::vector<std::string_view> ends = split(run, '-');
    const auto first = parse_integer(ends.front()), last = parse_integer(ends.back());
    if (ends.size() > 2 || !first || !last || *first < 1 || *last < *first) return std::nullopt;
    budget -= *last - *first + 1;
    if (budget < 0) place.fail("this lists more atoms than a fit can have");
    for (std::int64_t atom = *first - 1; atom < *last; ++atom) atoms.push_back(atom);
  }
  std::ranges::sort(atoms);
  atoms.erase(std::unique(atoms.begin(), atoms.end()), atoms.end());
  return atoms;
}

std::vector<Group> read_groups(const Options& options, std::string_view key,
                               std::string_view form) {
  const Place& place = options.place(key);
  std::vector<Group> groups;
  std::int64_t budget = 1'000'000;
  for (const std::string& text : group_texts(options.text(key))) {
    const std::size_t colon = text.find(':');
    const bool has_charge = colon != std::string::npos;
    const auto atoms = parse_atoms(std::string_view(text).substr(0, colon), place, budget);
    const auto charge = has_charge ? parse_real(text.substr(colon + 1)) : std::nullopt;
    const bool suits = key == "equal" ? !has_charge && atoms && atoms->size() > 1
                                      : charge || (key == "frozen" && !has_charge);
    if (!atoms || !suits || std::abs(charge.value_or(0)) > limits::kCharge)
      place.fail("{} is not {}, with atoms counted from 1", quote(text), form);
    groups.push_back({*atoms, charge, fmt::format("{}={}", key, text), place});
  }
  return groups;
}

void read_total(const Options& options, RestraintPlan& plan) {
  const std::string text = lower(options.text("charge"));
  if (text == "auto") return;
  plan.total = text == "free" ? RestraintPlan::Total::free : RestraintPlan::Total::given;
  if (text == "free") return;
  const auto total = parse_real(text);
  if (!total || std::abs(*total) > limits::kCharge)
    options.place("charge").fail("charge must be a number, auto or free, not {}", quote(text));
  plan.total_charge = *total;
}

std::string read_restraint(const Options& options, FitPlan& fit) {
  RestraintPlan& plan = fit.restraints.emplace_back();
  plan.strengths = read_list(options, "restraint", 0, 1e6);
  plan.width = options.real("width");
  plan.hydrogens_free = !options.flag("restrain_hydrogens");
  const std::string symmetry = lower(options.text("symmetry"));
  plan.symmetry = symmetry == "auto" ? plan.strengths != std::vector{0.0} : symmetry == "1";
  read_total(options, plan);
  plan.equal = read_groups(options, "equal", "two or more atoms, such as 2-4,8");
  plan.sums = read_groups(options, "sum", "atoms and their charge, such as 1-6:0");
  plan.frozen = read_groups(options, "frozen", "atoms, such as 1-3, or 12:-0.6");
  for (const Path& file : options.files("control")) {
    LineReader reader(file);
    plan.controls.push_back(read_resp_control(reader));
  }

  const std::size_t most = plan.controls.empty() ? 2 : plan.controls.size();
  if (!plan.controls.empty() && !options.overridden("restraint")) plan.strengths.clear();
  if (plan.strengths.size() > most)
    options.place("restraint").fail("restraint takes at most {} here, one for each stage", most);
  for (const char* key : {"restrain_hydrogens", "symmetry"}) {
    if (!plan.controls.empty() && options.overridden(key))
      options.place(key).fail("{} has no effect with control files, which decide it", key);
  }
  if (!plan.controls.empty() && plan.total == RestraintPlan::Total::free)
    options.place("charge").fail("control files decide the total charge; -99 there leaves it free");
  return counted(plan.controls.empty() ? plan.strengths.size() : plan.controls.size(), "stage");
}

OptionTable restraint_options() {
  return {
      {"restraint", Type::text, "0.0005,0.001",
       "The strength of each stage, in atomic units: one number, or two for the standard two "
       "stages. 0 is a plain fit."},
      {"width", Type::real, "0.1", "In e. Under this a restraint is harmonic, and over it linear.",
       1e-4, 100},
      {"restrain_hydrogens", Type::flag, "0", "1 restrains hydrogens too."},
      {.key = "symmetry",
       .type = Type::choice,
       .fallback = "auto",
       .help = "1 gives equivalent atoms equal charges. auto does, except with restraint=0.",
       .choices = {"auto", "0", "1"}},
      {.key = "charge",
       .fallback = "auto",
       .help = "The total charge, or free. auto is the one that the file states, or else the whole "
               "number that the potential shows.",
       .for_all = true},
      {.key = "equal",
       .help = "Groups of atoms with equal charges, such as '1,7 2-4,8-10'.",
       .adds_up = true},
      {.key = "sum",
       .help = "Groups of atoms and their total charges, such as '1-6:0 7,9:-1'.",
       .adds_up = true},
      {.key = "frozen",
       .help = "Atoms that keep their starting charge, or the one given, such as '1-3 12:-0.6'.",
       .adds_up = true},
      {.key = "control",
       .type = Type::files,
       .help =
           "Control files of Amber's resp, one for each stage, in place of the standard stages.",
       .claim =
           [](const Path& path) { return is_resp_control(path) ? Claim::certain : Claim::none; }},
  };
}

}  // namespace

FitSection restraint_section() {
  return {
      {"restraint",
       "Restrains and constrains the charges, in stages. Several of these run one after another.",
       {Field::kName},
       Field::kName,
       "",
       restraint_options()},
      read_restraint};
}

std::vector<double> read_list(const Options& options, std::string_view key, double least,
                              double most) {
  const std::string text = options.text(key);
  for (const std::string_view word : split(text, ',')) {
    const auto number = parse_real(word);
    if (!number || *number < least || *number > most) {
      options.place(key).fail("{} must be numbers from {:g} to {:g}, separated by commas, not {}",
                              key, least, most, quote(text));
    }
  }
  return options.list(key);  // which also refuses a decimal comma
}

}  // namespace darkfield
