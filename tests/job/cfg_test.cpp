// Cfg syntax, option tables, overrides and joins.
#include "app/domains.hpp"
#include "app/load_job.hpp"
#include "base/embedded.hpp"
#include "support/files.hpp"

namespace darkfield::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Cfg : public testing::Test {
 protected:
  Job load(std::string_view text, const std::vector<std::string>& arguments = {}) {
    return load_job({scratch.write("t.cfg", text).string(), arguments}, warnings);
  }
  static Options options(const Job& job, std::size_t index) { return job.layers.at(index).keys(); }

  Scratch scratch;
  Warnings warnings;
};

constexpr std::string_view kTwoGrids = "[net]\n[atoms]\n[grid]\nname=fine\n[grid]\n[coulomb]\n";

TEST_F(Cfg, CommentsBlanksAndCaseDoNotMatter) {
  const Job job = load("; top\r\n[Net]\r\n\r\n [atoms] # a\n[grid]\n\tSpacing = 1, 2 ,3 # Å\n");
  EXPECT_EQ(options(job, 1).triple("spacing"), (Vec3{1, 2, 3}));
  EXPECT_EQ(options(job, 1).real("margin"), 10);
}

TEST_F(Cfg, MistakesGiveTheLineAndTheNearestName) {
  EXPECT_ERROR(load("[net]\n[atom]\n"),
               "t.cfg:2: there is no section 'atom'; did you mean 'atoms'?");
  EXPECT_ERROR(load("[net]\n[atoms]\n[grid]\nspasing=1\n"),
               "t.cfg:4: [grid] has no key 'spasing'; did you mean 'spacing'?");
  EXPECT_ERROR(load("[net]\n[atoms]\n[grid]\nspacing\n"), "t.cfg:4: 'spacing' is neither");
  EXPECT_ERROR(load("[atoms]\n"), "must start with [net]");
  EXPECT_ERROR(load(""), "empty");
  for (const char* bad : {"0", "-1", "nan", "inf", "1x", "0,5", "1,2,3,4"}) {
    EXPECT_ERROR(load(std::string("[net]\n[atoms]\n[grid]\nspacing=") + bad),
                 "t.cfg:4: spacing must be")
        << bad;
  }
}

TEST_F(Cfg, OnlyDarknetsSectionsMayRepeatAKeyWithAnotherValue) {
  EXPECT_ERROR(load("[net]\n[atoms]\n[grid]\nmargin=1\nmargin=2\n"),
               "t.cfg:5: 'margin' is already set on line 4, to another value");
  EXPECT_EQ(options(load("[net]\n[atoms]\n[grid]\nmargin=1\nmargin=1\n"), 1).real("margin"), 1);
  EXPECT_EQ(options(load("[net]\n[conv]\nsize=3\nsize=5\n"), 0).integer("size"), 3);
  EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("already set on line 3, which counts")));
}

TEST_F(Cfg, ANearMissIsAnErrorAndAStrayKeyIsSkipped) {
  for (const char* key : {"activaton", "actvaton", "filter", "batch_norm", "batch-normalise",
                          "pads", "pda", "batchnorm", "kernel_size", "activation_function"})
    EXPECT_ERROR(load(fmt::format("[net]\n[conv]\n{}=1\n", key)),
                 "t.cfg:3: [convolutional] has no key");
  EXPECT_ERROR(load("[net]\nletterbox=1\n[conv]\n"), "did you mean 'letter_box'");
  EXPECT_ERROR(load("[net]\nlearnig_rate=1\n[conv]\n"), "did you mean 'learning_rate'");
  EXPECT_ERROR(load("[net]\ngpu_indx=0\n[atoms]\n"), "did you mean 'gpu_index'");
  EXPECT_ERROR(load("[net]\nspacing=1\n[atoms]\n[grid]\n"),
               "spacing is a key of [grid], not of [net]");
  EXPECT_ERROR(load("[net]\nthreshold=0.5\n[conv]\n[yolo]\n"), "threshold is a key of [yolo]");
  EXPECT_ERROR(load("[net]\n[conv]\nletter_box=1\n"), "letter_box is a key of [net]");
  load("[net]\ntry_fix_nan=1\n[conv]\nout_channels=4\n");
  EXPECT_THAT(warnings.messages, ElementsAre(HasSubstr("try_fix_nan"), HasSubstr("out_channels")));
}

TEST_F(Cfg, AnOverrideWithNoEffectIsAnError) {
  EXPECT_ERROR(load("[net]\n[conv]\n[yolo]\n", {"iou_thresh=0.1"}), "nms=");
  EXPECT_ERROR(load("[net]\n[conv]\n[region]\n", {"thresh=0"}), "threshold=");
  EXPECT_ERROR(load("[net]\n[conv]\n", {"flip=1"}), "a key of training");
  EXPECT_ERROR(load(kTwoGrids, {"eps=80"}), "no key 'eps'");
}

TEST_F(Cfg, OverridesGoByKeySectionNameOrIndex) {
  const Job job =
      load(kTwoGrids, {"fine.spacing=0.25", "2.spacing=2", "coulomb.units=v", "dielectric=4"});
  EXPECT_EQ(options(job, 1).triple("spacing")[0], 0.25);
  EXPECT_EQ(options(job, 2).triple("spacing")[0], 2);
  EXPECT_EQ(options(job, 3).choice("units"), 3);
  EXPECT_EQ(options(job, 3).real("dielectric"), 4);
  EXPECT_ERROR(load(kTwoGrids, {"spacing=1"}), "write fine.spacing= or 2.spacing=");
  EXPECT_ERROR(load(kTwoGrids, {"dielectrc=1"}), "did you mean 'dielectric'?");
  EXPECT_THROW(load(kTwoGrids, {"dielectric=0"}), UsageError);
}

TEST_F(Cfg, LayersTakeTheNearestValueUnlessFromChooses) {
  EXPECT_THAT(load(kTwoGrids).layers[3].inputs, ElementsAre(0, 2));
  EXPECT_THAT(load(kTwoGrids, {"coulomb.from=fine"}).layers[3].inputs, ElementsAre(1, 0));
  EXPECT_THAT(load(kTwoGrids, {"coulomb.from=-2,0"}).layers[3].inputs, ElementsAre(1, 0));
}

TEST_F(Cfg, AWrongJoinGivesBothLines) {
  EXPECT_ERROR(load("[net]\n[atoms]\n[grid]\n[points]\nfrom=1\n"), "t.cfg:5: [grid] at");
  EXPECT_ERROR(load("[net]\n[atoms]\n[grid]\n[points]\nfrom=1\n"), "t.cfg:3 gives targets");
  EXPECT_ERROR(load("[net]\n[atoms]\n[coulomb]\n"), "t.cfg:3: [coulomb] needs targets");
  EXPECT_ERROR(load("[net]\n[atoms]\n[grid]\nfrom=1\n"), "not a layer before");
}

TEST_F(Cfg, PathsAreRelativeToTheCfg) {
  const Path beside = scratch.write("a, b.pqr", "");
  EXPECT_THAT(options(load("[net]\n[atoms]\nfile = a, b.pqr\n"), 0).files("file"),
              ElementsAre(beside));
  EXPECT_THAT(options(load("[net]\n[atoms]\nfile = x.psf, y.dcd\n"), 0).files("file"),
              ElementsAre(scratch / "x.psf", scratch / "y.dcd"));
}

TEST(Registry, EveryDefaultPassesItsOwnCheckAndEveryKeyHasHelp) {
  for (const JobKind* kind : job_kinds()) {
    for (const SectionType* type : kind->sections()) {
      Section section{std::string(type->name), {"defaults", 1}, {}};
      for (const Option& option : type->options) {
        const bool is_unread =
            option.type == Option::Type::ignored || option.type == Option::Type::lacking;
        EXPECT_EQ(option.help.empty(), is_unread) << option.key;
        if (!option.fallback.empty())
          section.set({option.key, {std::string(option.fallback)}, section.place, {}});
      }
      EXPECT_NO_THROW(Options(section, type->options)) << type->name;
    }
  }
}

TEST(Registry, EveryKeyOfTheShippedTuningIsKnown) {
  Observer quiet;
  LineReader reader(embedded_file("data/tuning.cfg").value(), "tuning.cfg");
  for (const Section& section : read_cfg(reader, {}, quiet))
    EXPECT_NO_THROW(Options(section, registry().tuning.options));
}

}  // namespace
}  // namespace darkfield::test
