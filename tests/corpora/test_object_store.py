"""Against an S3 server on loopback, with made-up keys."""

import boto3
import pytest
from moto.server import ThreadedMotoServer
from support import contents, shared_tokenizer

import domain_tokenizers as dt
from domain_tokenizers.corpus import decode_records, encode_corpus, read_records

KEY, SECRET, REGION = "made-up-key", "made-up-secret", "us-east-1"
FILES = {name: f">{name}\n{'ACGT' * 20_000}\n" for name in ("chr1.fa", "chr2.fa", "chr10.fa", "sub/chr3.fa")}


class Bucket:
    def __init__(self, port):
        self._options = f"?endpoint_override=127.0.0.1:{port}&scheme=http&region={REGION}"
        keys = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET}
        self.client = boto3.client("s3", REGION, endpoint_url=f"http://127.0.0.1:{port}", **keys)
        self.client.create_bucket(Bucket="data")
        for name, content in FILES.items():
            self.client.put_object(Bucket="data", Key=f"g/{name}", Body=content)

    def uri(self, path):
        return f"s3://{KEY}:{SECRET}@data/{path}{self._options}"

    def contents(self, prefix):
        keys = [entry["Key"] for entry in self.client.list_objects_v2(Bucket="data", Prefix=prefix)["Contents"]]
        return {key.removeprefix(prefix): self.client.get_object(Bucket="data", Key=key)["Body"].read() for key in keys}


@pytest.fixture(scope="module")
def bucket():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("NO_PROXY", "127.0.0.1")
        server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
        server.start()
        yield Bucket(server.get_host_and_port()[1])
        server.stop()


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("g", sorted(FILES)),
        ("g/**/*.fa", sorted(FILES)),
        ("g/*.fa", ["chr1.fa", "chr10.fa", "chr2.fa"]),
        ("g/chr?.fa", ["chr1.fa", "chr2.fa"]),
        ("g/chr[23].fa", ["chr2.fa"]),
    ],
)
def test_globs(pattern, expected, bucket):
    assert [row["id"] for row in read_records(shared_tokenizer("dna"), bucket.uri(pattern))] == expected


@pytest.mark.parametrize("format", ["parquet", "megatron"])
def test_a_stopped_run_resumes_to_the_bytes_of_a_local_one(format, bucket, tmp_path):
    tokenizer, out = shared_tokenizer("dna"), bucket.uri(f"out/{format}")
    options = {"format": format, "shard_size": 50_000, "workers": 1}
    encode_corpus(tokenizer, bucket.uri("g"), tmp_path, **options)
    done = []

    def stop_halfway(count, total):
        done.append(count)
        if sum(done) > total / 2:
            raise RuntimeError("stopped")

    with pytest.raises(RuntimeError, match="stopped"):
        encode_corpus(tokenizer, bucket.uri("g"), out, progress=stop_halfway, **options)
    assert any(name.startswith("train-") for name in bucket.contents(f"out/{format}/"))
    with pytest.raises(dt.InputError, match="unfinished") as refusal:
        list(decode_records(tokenizer, out))
    assert SECRET not in str(refusal.value)

    encode_corpus(tokenizer, bucket.uri("g"), out, **options)
    # No directory markers and no drafts either.
    assert bucket.contents("out/" + format + "/") == contents(tmp_path)
    assert not any(SECRET.encode() in content for content in contents(tmp_path).values())
    assert [row["value"] for row in decode_records(tokenizer, out)] == ["ACGT" * 20_000] * 4
