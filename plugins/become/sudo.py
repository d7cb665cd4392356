"""Ansible's own way of becoming root, taught what sudo-rs says."""

from ansible.plugins.become import sudo

DOCUMENTATION = """
name: sudo
short_description: Become root with the classic sudo or with sudo-rs
description:
  - >-
    sudo-rs, the default of Ubuntu 26.04, puts words of its own around the prompt that it is
    given. Before 2.21.6, C(ansible.builtin.sudo) then waits for its prompt in vain. This plugin
    knows both prompts, and both ways of refusing a password.
author: The provisioner project
options:
  become_user:
    description: The user to become.
    default: root
    ini: [{section: privilege_escalation, key: become_user}]
    env: [{name: ANSIBLE_BECOME_USER}]
    vars: [{name: ansible_become_user}]
    keyword: [{name: become_user}]
  become_exe:
    description: The program to run.
    default: sudo
    ini: [{section: privilege_escalation, key: become_exe}]
    env: [{name: ANSIBLE_BECOME_EXE}]
    vars: [{name: ansible_become_exe}]
    keyword: [{name: become_exe}]
  become_flags:
    description: Its options.
    default: -H -S -n
    ini: [{section: privilege_escalation, key: become_flags}]
    env: [{name: ANSIBLE_BECOME_FLAGS}]
    vars: [{name: ansible_become_flags}]
    keyword: [{name: become_flags}]
  become_pass:
    description: The password that it asks for.
    env: [{name: ANSIBLE_BECOME_PASS}]
    vars: [{name: ansible_become_password}, {name: ansible_become_pass}]
  sudo_chdir:
    description: A folder to change to first.
    type: string
    vars: [{name: ansible_sudo_chdir}]
"""


class BecomeModule(sudo.BecomeModule):  # type: ignore[misc]
    fail = (*sudo.BecomeModule.fail, "Authentication failed, try again.")

    def check_password_prompt(self, b_output: bytes) -> bool:
        """sudo-rs asks with `[sudo: PROMPT] Password:`, where the last word is PAM's."""
        wrapped = f"[sudo: {self.prompt}]".encode()
        if any(line.lstrip().startswith(wrapped) for line in b_output.splitlines()):
            return True
        return bool(super().check_password_prompt(b_output))
