import getpass
import os
import shutil
import subprocess
from pathlib import Path

from tests.support.engines import missing


def git_config_for_ssh(folder, repository):
    """A real sshd, started for each connection on a pipe, that serves one repository under any path."""
    sshd = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin") or missing("sshd")
    folder.mkdir()
    if os.geteuid() == 0:
        Path("/run/sshd").mkdir(exist_ok=True)
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
    (folder / "server").write_text(
        f"HostKey {folder}/host\nAuthorizedKeysFile {folder}/user.pub\nStrictModes no\nUsePAM yes\n"
        f"ForceCommand ${{SSH_ORIGINAL_COMMAND%% *}} {repository}\n"
    )
    (folder / "known").write_text("127.0.0.1 " + (folder / "host.pub").read_text())
    (folder / "client").write_text(
        f"ProxyCommand {sshd} -i -f {folder}/server\nUser {getpass.getuser()}\n"
        f"IdentityFile {folder}/user\nUserKnownHostsFile {folder}/known\n"
    )
    (folder / "gitconfig").write_text(f"[core]\nsshCommand = ssh -F {folder}/client\n")
    return folder / "gitconfig"
