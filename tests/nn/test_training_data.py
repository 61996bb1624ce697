"""Every kind of data, and augmentation, seen through the weights after one step from zero."""

import gzip
import shutil
import struct
from pathlib import Path

import numpy as np
import pytest
from conftest import existing
from network_files import write_noise
from peers.darknet_weights import write_weights
from PIL import Image
from reference import relative_error
from training_files import first_step, read_log, write_arrays, write_cfg

NET = "net width=5 height=4 channels=3"
NAMES = ["ant", "bee", "bee eater"]
LABELS = [2, 0, 1, 1, 0, 2, 0]
FILES = [f"photos/{NAMES[label]}/{index}.png" for index, label in enumerate(LABELS)]


@pytest.fixture
def images(tmp_path):
    (tmp_path / "k.names").write_text("\n".join(NAMES) + "\n")
    pixels = [write_noise(tmp_path / file, 5, 4, seed) for seed, file in enumerate(FILES)]
    return np.moveaxis(pixels, 3, 1) / 255


@pytest.fixture
def assert_learns(darkfield, tmp_path):
    """Asserts that training saw each of the samples once, with its class."""

    def check(samples, labels, *keys, net=NET):
        shape = (3, *samples.shape[1:])
        got, result = first_step(darkfield, tmp_path, net, "softmax", shape, len(labels), *keys)
        assert relative_error(got, np.tensordot(np.eye(3)[labels].T - 1 / 3, samples, 1)) < 1e-5
        return result

    return check


def listed(folder, paths):
    """Moves the images to `paths` and lists them. Returns the keys that train on the list."""
    for old, new in zip(FILES, paths, strict=False):
        (folder / new).parent.mkdir(parents=True, exist_ok=True)
        (folder / old).rename(folder / new)
    (folder / "train.list").write_text("\n".join(paths))
    return ["train=train.list", "names=k.names"]


def test_a_folder_for_each_class(tmp_path, images, assert_learns, backend):
    assert_learns(images, LABELS, "train=photos", "-o", "out.names", *backend)
    assert (tmp_path / "out.names").read_text().splitlines() == NAMES


def test_names_give_the_order_of_the_folders(tmp_path, images, assert_learns):
    (tmp_path / "k.names").write_text("\n".join(NAMES[::-1]))
    assert_learns(images, [2 - label for label in LABELS], "train=photos/", "names=k.names")


def test_a_list_takes_the_longest_name_in_each_path(tmp_path, images, assert_learns):
    (tmp_path / "train.list").write_text("\n".join(FILES))
    assert_learns(images, LABELS, "train=train.list", "names=k.names")


def test_a_folder_named_after_a_class_beats_a_files_name(tmp_path, images, assert_learns):
    moved = [f"photos/{NAMES[label]}/{index}{NAMES[0]}.png" for index, label in enumerate(LABELS)]
    assert_learns(images, LABELS, *listed(tmp_path, moved))


def test_a_data_file_and_the_files_own_names(tmp_path, images, assert_learns):
    moved = [f"photos/{index}_{NAMES[label]}.png" for index, label in enumerate(LABELS)]
    listed(tmp_path, moved)
    data = "classes=3\ntrain=train.list\nvalid=train.list\nlabels=k.names"
    (tmp_path / "k.data").write_text(data)
    assert "accuracy" in assert_learns(images, LABELS, "k.data", "--json").json["valid"]


@pytest.mark.parametrize("classes", [NAMES, range(3)], ids=["names", "numbers"])
def test_a_csv_of_classes(tmp_path, images, assert_learns, classes):
    rows = (f"../{file},{classes[label]}\n" for file, label in zip(FILES, LABELS, strict=True))
    (tmp_path / "lists").mkdir()
    (tmp_path / "lists/a.csv").write_text("".join(rows))
    assert_learns(images, LABELS, "train=lists/a.csv")


@pytest.mark.parametrize(("suffix", "pack"), [("", bytes), (".gz", gzip.compress)])
def test_idx_files(tmp_path, assert_learns, suffix, pack):
    pixels = np.random.default_rng(0).integers(0, 256, (7, 1, 4, 5), np.uint8)
    files = {
        "a-images-idx3-ubyte": struct.pack(">4i", 0x803, 7, 4, 5) + pixels.tobytes(),
        "a-labels-idx1-ubyte": struct.pack(">2i", 0x801, 7) + bytes(LABELS),
    }
    for name, data in files.items():
        (tmp_path / (name + suffix)).write_bytes(pack(data))
    net = "net width=5 height=4 channels=1"
    assert_learns(pixels / 255, LABELS, f"train=a-images-idx3-ubyte{suffix}", net=net)


@pytest.mark.parametrize(
    ("samples", "labels", "keys"),
    [
        ("x_train.npy", "y_train.npy", []),
        ("a_images.npy", "a_labels.npy", []),
        ("a.npy", "b.npy", ["train_labels=b.npy"]),
    ],
)
def test_arrays_and_their_labels(tmp_path, images, assert_learns, samples, labels, keys):
    np.save(tmp_path / samples, images)
    np.save(tmp_path / labels, LABELS)
    assert_learns(images, LABELS, f"train={samples}", *keys)


def test_the_bundled_job_finds_debians_fashion_mnist(darkfield):
    existing(Path("/usr/share/datasets/fashion-mnist"))
    keys = ["max_batches=1", "batch=2", "valid=none", "-nogpu", "--json"]
    assert darkfield("train", "fashion", *keys).json["samples"] == 60000


TARGETS = [[1.5, -2.25], [0.5, 3.0], [-1.75, 0.125]]
SHEETS = {
    "plain": ("", "{file},{a},{b}\n", "utf-8"),
    "header, mark and CRLF": ("file,target1,target2\r\n", "{file},{a},{b}\r\n", "utf-8-sig"),
    "decimal commas": ("Datei;Wert;Rest\n", "{file};{comma_a};{comma_b}\n", "utf-8"),
    "quoted decimal commas": ("", '"{file}","{comma_a}","{comma_b}"\n', "utf-8"),
    "tabs": ("file\ttarget1\ttarget2\r\n", "{file}\t{a}\t{b}\r\n", "utf-8"),
    "titles and empty rows": ("Run 3,,\n,,\nfile,a,b\n", "{file},{a},{b}\n,,\n", "utf-8"),
    "spaces and empty columns": ("", "{file} , {a} , {b:E},,\n", "utf-8"),
    "wider": ("id,Target A,note,File,target_b\n", '7,{a},"one, two",{file},{b}\n', "utf-8"),
}


@pytest.mark.parametrize("form", SHEETS)
def test_a_csv_as_spreadsheets_save_it(darkfield, tmp_path, images, form):
    text, row, encoding = SHEETS[form]
    for file, (a, b) in zip(FILES, TARGETS, strict=False):
        comma_a, comma_b = (str(value).replace(".", ",") for value in (a, b))
        text += row.format(file=file, a=a, b=b, comma_a=comma_a, comma_b=comma_b)
    (tmp_path / "a.csv").write_bytes(text.encode(encoding))
    got, _ = first_step(darkfield, tmp_path, NET, "cost", (2, 3, 4, 5), 3, "train=a.csv")
    assert relative_error(got, np.tensordot(np.transpose(TARGETS), images[:3], 1)) < 1e-5


@pytest.mark.parametrize("cells", ["1,n/a", "1,", "1,nan", "1,2,3"])
def test_a_bad_target_is_refused_with_its_line(darkfield, tmp_path, images, cells):
    (tmp_path / "a.csv").write_text(f"{FILES[0]},1,2\n{FILES[1]},{cells}\n{FILES[2]},3,4\n")
    write_cfg(tmp_path, f"{NET}\nconnected output=2\ncost", "a.cfg")
    assert "a.csv:2" in darkfield("train", "a.cfg", "train=a.csv", "max_batches=1", status=1).stderr


@pytest.mark.parametrize("misnamed", ["photos/ant/9.png", "photos/ant/1", "photos/ant/1.pgn"])
def test_a_misnamed_first_file_is_not_taken_for_a_title(darkfield, tmp_path, images, misnamed):
    (tmp_path / "a.csv").write_text(f"file,target\n{misnamed},1\n{FILES[0]},2\n")
    write_cfg(tmp_path, f"{NET}\nconnected\ncost", "a.cfg")
    assert "a.csv:2" in darkfield("train", "a.cfg", "train=a.csv", "max_batches=1", status=1).stderr


def test_subfolders_and_other_names_of_images(tmp_path, images, assert_learns):
    (tmp_path / "photos/ant/day 2").mkdir()
    (tmp_path / FILES[1]).rename(tmp_path / "photos/ant/day 2/1.png")
    (tmp_path / FILES[2]).rename(tmp_path / "photos/bee/2.jfif")
    (tmp_path / FILES[3]).rename(tmp_path / "photos/bee/3")
    (tmp_path / "photos/bee/README").write_text("bees")
    (tmp_path / "photos/bee/again").symlink_to(".")
    assert_learns(images, LABELS, "train=photos")


@pytest.mark.parametrize(
    ("name", "key", "cause"),
    [
        ("photos/ant/page.png", "train", "not a JPEG"),
        ("photos/ant/scan.tif", "train", "not a JPEG"),
        ("photos/ant/page.png", "valid", "not a JPEG"),
        ("photos/loose.png", "train", "in no folder of a class"),
    ],
)
def test_a_bad_image_is_refused_before_training(darkfield, tmp_path, images, name, key, cause):
    rows = (f"{file},{NAMES[k]}\n" for file, k in zip(FILES, LABELS, strict=True))
    (tmp_path / "a.csv").write_text("".join(rows))
    (tmp_path / name).write_text("<html>not found</html>")
    write_cfg(tmp_path, f"{NET} max_batches=1\nconnected output=3\nsoftmax")
    status = 2 if "folder" in cause else 1
    message = darkfield("train", "m.cfg", "train=a.csv", f"{key}=photos", status=status).stderr
    assert Path(name).name in message and cause in message
    assert not list(tmp_path.glob("m.[wc][eh]*"))


def test_the_folder_above_a_split_is_not_taken_for_classes(darkfield, tmp_path, images):
    for part in ("train", "valid"):
        shutil.copytree(tmp_path / "photos", tmp_path / "data" / part)
    write_cfg(tmp_path, f"{NET} max_batches=1\nconnected output=2\nsoftmax")
    assert "data/train" in darkfield("train", "m.cfg", "train=data", status=1).stderr


def test_a_path_names_its_class_in_whole_words(tmp_path, images, assert_learns):
    paths = ["plants/bee_eater1.png", "ants/beetle.png", "x/giantBee_bee.png", "bee/day/ant.png"]
    assert_learns(images[:4], LABELS[:4], *listed(tmp_path, paths))


@pytest.mark.parametrize("path", ["plant/1.png", "x/beetle.png", "x/1.png"])
def test_a_name_inside_a_word_or_above_the_list_is_no_label(darkfield, tmp_path, images, path):
    keys = listed(tmp_path, [f"bee/{path}"])
    (tmp_path / "bee/train.list").write_text(path)
    write_cfg(tmp_path, f"{NET} max_batches=1\nconnected output=3\nsoftmax")
    assert path in darkfield("train", "m.cfg", *keys, "train=bee/train.list", status=1).stderr


@pytest.mark.parametrize(
    ("names", "train", "valid"),
    [
        (None, ["1", "2.0", "3"], ["1.0", "02"]),
        ("1,2,3", ["0", "1", "2"], ["0", "1"]),
        ("1,2,3", ["1", "2", "3"], ["1", "2"]),
        ("2,1,x", ["2", "1", "x"], ["2.0", "1"]),
    ],
)
def test_numbers_mean_the_same_class_in_both_sets(darkfield, tmp_path, names, train, valid):
    for k, colour in enumerate(["#f00", "#0f0", "#00f"]):
        Image.new("RGB", (5, 4), colour).save(tmp_path / f"{k}.png")
    for name, labels in (("t.csv", train), ("v.csv", valid)):
        (tmp_path / name).write_text("".join(f"{k}.png,{text}\n" for k, text in enumerate(labels)))
    layers = "connected output=3 activation=linear\nsoftmax"
    write_cfg(tmp_path, f"{NET} batch=3 max_batches=30\n{layers}")
    keys = ["train=t.csv", "valid=v.csv", "learning_rate=0.1"]
    keys += [f"class_names={names}"] if names else []
    assert darkfield("train", "m.cfg", *keys, "--json").json["valid"]["accuracy"] == 1


def test_label_smoothing_spreads_a_share_over_the_other_classes(darkfield, tmp_path, images):
    keys = ["train=photos", "label_smooth_eps=0.2"]
    got, _ = first_step(darkfield, tmp_path, NET, "softmax", (3, 3, 4, 5), 7, *keys)
    targets = 0.1 + 0.7 * np.eye(3)[LABELS]
    assert relative_error(got, np.tensordot(targets.T - 1 / 3, images, 1)) < 1e-5


def test_each_epoch_takes_every_sample_once_in_a_new_order(darkfield, tmp_path):
    # The output stays 0, so the loss of each iteration names its sample.
    write_arrays(tmp_path, np.zeros((12, 1, 1, 1)), np.arange(12.0)[:, None])
    write_cfg(tmp_path, "net inputs=1\nconnected activation=linear\ncost type=l1", "a.cfg")
    keys = ["train=x.npy", "learning_rate=0", "max_batches=36", "-o", "log.csv"]
    darkfield("train", "a.cfg", *keys)
    epochs = read_log(tmp_path / "log.csv")["loss"].reshape(3, 12)
    assert np.array_equal(np.sort(epochs), [range(12)] * 3)
    assert len({tuple(order) for order in epochs}) == 3


def augmented(darkfield, tmp_path, image, *keys, front=NET):
    write_arrays(tmp_path, [image] * 120, np.eye(120, dtype=np.float32))
    shape = (120, *image.shape)
    return first_step(darkfield, tmp_path, front, "cost", shape, 120, "train=x.npy", *keys)[0]


def counts(seen, forms):
    """How often each of `forms` occurs in `seen`. Asserts that nothing else occurs."""
    matches = np.array([[np.allclose(one, form, atol=1e-5) for form in forms] for one in seen])
    assert np.all(matches.sum(1) == 1)
    return matches.sum(0)


def windows(image, height, width):
    view = np.lib.stride_tricks.sliding_window_view(image, (len(image), height, width))
    return view.reshape(-1, len(image), height, width)


@pytest.mark.parametrize("layer", ["", "crop crop_width=5 crop_height=4 noadjust=1 flip=1"])
def test_flip_in_net_or_crop_mirrors_half_of_the_images(darkfield, tmp_path, images, layer):
    keys = [] if layer else ["flip=1"]
    seen = augmented(darkfield, tmp_path, images[0], *keys, front=f"{NET}\n{layer}")
    assert counts(seen, [images[0], images[0, :, :, ::-1]]).min() > 40


def test_pad_crop_reaches_every_offset(darkfield, tmp_path, images):
    seen = augmented(darkfield, tmp_path, images[0], "pad_crop=1")
    assert counts(seen, windows(np.pad(images[0], [(0, 0), (1, 1), (1, 1)]), 4, 5)).min() > 0


def test_the_crop_layer_takes_every_window_in_training(darkfield, tmp_path, images, backend):
    # As in darknet, a batch shares one crop window, which its loss identifies.
    write_cfg(tmp_path, f"{NET}\ncrop crop_width=3 crop_height=3\nconv learning_rate=0\ncost")
    write_weights(tmp_path / "m.weights", [{"bias and weights": np.float32([0, 1, 0, 0])}])
    write_arrays(tmp_path, images[:1], np.zeros((1, 9), np.float32))
    keys = ["train=x.npy", "activation=linear", "max_batches=60", "-o", "log.csv", *backend]
    darkfield("train", "m.cfg", "m.weights", *keys, "-o", "new.weights")
    losses = np.sum(windows(2 * images[0, :1] - 1, 3, 3) ** 2, (1, 2, 3)) / 2
    assert counts(read_log(tmp_path / "log.csv")["loss"], losses).min() > 0


def test_min_and_max_crop_scale_and_cut_files(darkfield, tmp_path):
    image = np.moveaxis(write_noise(tmp_path / "a.png", 6, 6), 2, 0) / 255
    rows = (",".join(["a.png", *map(str, row)]) for row in np.eye(80))
    (tmp_path / "a.csv").write_text("\n".join(rows))
    keys, net = ["train=a.csv", "min_crop=6", "max_crop=6"], "net width=4 height=4 channels=3"
    seen, _ = first_step(darkfield, tmp_path, net, "cost", (80, 3, 4, 4), 80, *keys)
    assert counts(seen, windows(image, 4, 4)).min() > 0
