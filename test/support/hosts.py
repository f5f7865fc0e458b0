"""Several hosts on this machine: network namespaces round a switch, with no way out."""

import os
import shutil
import subprocess

import pytest

needs_hosts = pytest.mark.skipif(
    os.geteuid() != 0 or not (shutil.which("ip") and shutil.which("iptables")),
    reason="network namespaces need root, iproute2 and iptables",
)


class Hosts:
    def __init__(self, *names):
        self._names = names
        for name in ("switch", *names):
            subprocess.run(["ip", "netns", "add", self._namespace(name)], check=True)
            self.run(name, "sh", "-c", "echo 1 > /proc/sys/net/ipv6/conf/default/disable_ipv6")
        self._ip("switch", "link add name switch up type bridge mcast_snooping 0")
        for number, name in enumerate(names, start=1):
            peer = f"peer name eth0 netns {self._namespace(name)}"
            self._ip("switch", f"link add name {name} master switch up type veth {peer}")
            self._ip(name, f"address add 192.0.2.{number}/24 dev eth0")
            self._ip(name, "link set dev lo up")
            self._ip(name, "link set dev eth0 up")
            self._ip(name, "route add default via 192.0.2.254")

    def command(self, host):
        return ["ip", "netns", "exec", self._namespace(host)]

    def run(self, host, *command, **options):
        words = [*self.command(host), *map(str, command)]
        return subprocess.run(
            words, check=True, stdout=subprocess.PIPE, text=True, **options
        ).stdout

    def lose(self, host, share):
        """Drops that share of the packets that come to the host."""
        self.run(host, "iptables", "-F")
        rule = f"-A INPUT -i eth0 -m statistic --mode random --probability {share} -j DROP"
        self.run(host, "iptables", *rule.split())

    def plug(self, host, state):
        self._ip("switch", f"link set dev {host} {'master switch' if state else 'nomaster'}")

    def packets_sent(self, host):
        return int(self.run(host, "cat", "/sys/class/net/eth0/statistics/tx_packets"))

    def close(self):
        for name in ("switch", *self._names):
            subprocess.run(["ip", "netns", "delete", self._namespace(name)], check=True)

    def _ip(self, host, words):
        self.run(host, "ip", *words.split())

    @staticmethod
    def _namespace(host):
        return f"gangue-{os.getpid()}-{host}"
