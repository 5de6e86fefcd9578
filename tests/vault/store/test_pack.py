import random
from contextlib import closing

from protocol.commits import object_id
from vault.store.git import Store


def test_git_reads_back_every_version_and_a_run_of_them_takes_little_room(tmp_path):
    chance = random.Random(0)
    versions = [b"", b"short", chance.randbytes(100_000)]
    for _ in range(120):
        last = versions[-1]
        at = chance.choice([0, len(last), chance.randrange(len(last))])
        gone, added = chance.randrange(200), chance.randbytes(chance.choice([0, 1, 127, 300]))
        versions.append(last[:at] + added + last[at + gone :])
    versions = list(dict.fromkeys([*versions, b"a" * 5000, b"a" * 6000, b"a" * 4000]))
    ids = [object_id("blob", data) for data in versions]
    with closing(Store(tmp_path / "store.git")) as store:
        store.create()
        store.add({key: ("blob", data) for key, data in zip(ids, versions, strict=True)})
        [pack] = store.path.glob("objects/pack/*.pack")
        store.run("index-pack", "-o", str(tmp_path / "git.idx"), str(pack))
        assert pack.with_suffix(".idx").read_bytes() == (tmp_path / "git.idx").read_bytes()
        assert store.read(ids) == versions
        assert store.disk_bytes() < 500_000

        store.drop({ids[2], ids[9]})  # others are changes to these
        assert {blob for blob, _ in store.blobs()} == set(ids) - {ids[2], ids[9]}
        store.close()
        assert (store.read(ids[10:]), store.damage()) == (versions[10:], None)
