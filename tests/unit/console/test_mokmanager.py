import re

import pytest

from provisioner.console.mokmanager import Declined, Walk, has_started
from provisioner.console.terminal import ConsoleError, Screen, Terminal
from tests.beds import reference

MENU = "Perform MOK management"


class Firmware:
    """MokManager's menus, which record what is chosen."""

    def __init__(self, request="Enroll MOK", keys=1, question="Enroll the key(s)?", misses=0):
        self.keys, self.question, self.misses, self.chosen = keys, question, misses, []
        self.menu = ["Enroll key from disk", request, "Continue boot"]
        self.show(["Press any key to perform MOK management"], [])

    def show(self, text, items):
        self.text, self.items, self.row = text, items, 0

    def wait(self, *_):
        return Screen((*self.text, *self.items), self.items[self.row] if self.items else None)

    def send(self, keys):
        if keys in ("\x1b[A", "\x1b[B"):
            self.row += 1 if keys.endswith("B") else -1
        elif keys == "\r":
            self.chosen.append(self.items[self.row])
            self.enter(self.chosen[-1])
        elif keys == " ":
            self.show([MENU], self.menu)
        elif keys == "word\r" and not self.misses:
            self.show([MENU], ["Enroll key from disk", "Reboot"])
        else:
            self.misses -= 1
            self.show(["ERROR", "Password doesn't match"], ["OK"])

    def enter(self, item):
        if item == "Enroll MOK":
            self.show(["[Enroll MOK]"], [*(f"View key {n}" for n in range(self.keys)), "Continue"])
        elif item == "Continue":
            self.show([self.question], ["No", "Yes"])
        elif item == "Yes" or (item == "OK" and self.chosen.count("OK") < 3):
            self.show(["Password:"], [])
        elif self.chosen.count("OK") == 3 and item == "OK":
            self.show(["ERROR", "Failed to enroll keys"], ["OK"])
        else:
            self.show([MENU], self.menu)

    def walk(self):
        Walk(self, self.wait()).enroll("word")


@pytest.mark.parametrize("misses", [0, 2])
def test_items_are_chosen_by_label_and_a_password_is_tried_again(misses):
    firmware = Firmware(misses=misses)
    firmware.walk()
    assert firmware.chosen == ["Enroll MOK", "Continue", "Yes", *["OK"] * misses, "Reboot"]


@pytest.mark.parametrize(
    ("oddity", "chosen"),
    [
        ({"request": "Reset MOK"}, []),
        ({"request": "Delete MOK"}, []),
        ({"keys": 2}, ["Enroll MOK", "Continue", "No"]),
        ({"misses": 3}, ["Enroll MOK", "Continue", "Yes", *["OK"] * 4]),
    ],
)
def test_anything_but_our_one_key_boots_on(oddity, chosen):
    firmware = Firmware(**oddity)
    with pytest.raises(Declined):
        firmware.walk()
    assert firmware.chosen == [*chosen, "Continue boot"]


def test_an_unknown_question_gets_no_answer():
    firmware = Firmware(question="Erase all stored keys in MokList?")
    with pytest.raises(ConsoleError, match="Erase all") as caught:
        firmware.walk()
    assert (caught.type, firmware.chosen) == (ConsoleError, ["Enroll MOK", "Continue"])


def test_recorded_screens_are_read_with_their_selection():
    path = reference("vm-samples/mokmanager-enroll.raw")
    terminal, screens = Terminal(), []
    for part in re.split(rb"(?=\x1b\[0?1;0?1H)", path.read_bytes()):
        terminal.feed(part)
        screens.append(terminal.screen())
    assert [screen.selected for screen in screens if has_started(screen)][-1] == "Enroll MOK"
    assert Screen(("[Enroll MOK]", "View key 0", "Continue"), "Continue") in screens
    assert not any(map(has_started, (screens[1], screens[-1])))


def test_a_notice_of_one_line_has_its_button_selected():
    terminal = Terminal()
    terminal.feed(b"\x1b[44m\x1b[2;9HFailed to enroll keys\x1b[40m\x1b[9;9HOK")
    assert terminal.screen() == Screen(("Failed to enroll keys", "OK"), "OK")
