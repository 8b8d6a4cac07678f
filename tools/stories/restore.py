"""Cloud KMS: a destroy that was a mistake, and its undoing."""

from base64 import b64decode, b64encode

from harness.sim import Sim
from harness.stack import Stack
from stories.kms import LIVE, SCHEDULED, key_name, show_key
from stories.stage import QUIET, Stage, expect, narrate, quote, report

PLAINTEXT = b"order 1042: 3 pencils"


def tell(stage: Stage) -> Stack:
    sim, stack = stage.sim, stage.example("kms-python")

    narrate("1. pulumi up, and encrypt", "An application encrypts a record with the new key.")
    stack.up(QUIET)
    request = {"plaintext": b64encode(PLAINTEXT).decode()}
    ciphertext = sim.kms("POST", f"{key_name(sim)}:encrypt", request)["ciphertext"]
    report("The ciphertext", [ciphertext])
    stack.run("stack", "export", "--file=before.json")

    narrate("2. pulumi destroy, on the wrong stack", "The record can no longer be read.")
    quote("\n".join(stack.destroy(QUIET).messages("warning")))
    show_key(sim, [SCHEDULED] * 2, primary=1, rotates=False)
    refusal = sim.kms("POST", f"{key_name(sim)}:decrypt", {"ciphertext": ciphertext}, status=400)
    report("Decrypting fails", [refusal["error"]["message"]])

    narrate("3. pulumi-resource-steady restore before.json", "That is an export from before.")
    quote(stack.steady("restore", "before.json", "--yes").stdout)
    show_key(sim, [LIVE] * 2, primary=1, rotates=True)

    narrate("4. pulumi up, and decrypt", "The stack is whole again, and so is the record.")
    expect(stack.up(QUIET).counts, {"same": 3}, "the steps")
    expect(decrypt(sim, ciphertext), PLAINTEXT, "the plaintext")
    report("The plaintext", [PLAINTEXT.decode()])

    narrate("Done", "The key has the material that it had before the destroy.")
    return stack


def decrypt(sim: Sim, ciphertext: str) -> bytes:
    reply = sim.kms("POST", f"{key_name(sim)}:decrypt", {"ciphertext": ciphertext})
    return b64decode(reply["plaintext"])
