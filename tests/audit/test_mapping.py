from plainsight.audit.mapping import learn_labels


def test_a_label_of_the_same_name_is_taken_alone():
    assert learn_labels("Sea lion", ["cat"] * 7 + ["sea_lion"] * 3, ["car"] * 9) == ["sea_lion"]


def test_many_breeds_are_one_dog():
    own = ["pug", "pug", "beagle", "collie", "lawn", "lawn"]
    assert learn_labels("dog", own, ["lawn", "lawn", "car", "bus"]) == ["beagle", "collie", "pug"]


def test_a_rare_confusion_is_left_out():
    assert learn_labels("dog", ["5"] * 17 + ["3"] * 3, ["1"] * 20) == ["5"]


def test_no_label_stands_for_a_class_that_the_suspect_does_not_tell_apart():
    assert learn_labels("dog", ["a", "b"] * 10, ["a", "b"] * 10) == []
