// Runs `up` or `preview` on the KMS example in Go, through the Automation API, which needs no
// language host. Prints the engine's count of each operation.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"

	"github.com/pulumi/pulumi/sdk/v3/go/auto"
	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"pulumi-steady/sdk/go/steady/gcp/kms"
)

func program(ctx *pulumi.Context) error {
	ring, err := kms.NewKeyRing(ctx, "ring", &kms.KeyRingArgs{
		Name:     pulumi.String("app"),
		Location: pulumi.String("europe-west1"),
	})
	if err != nil {
		return err
	}
	key, err := kms.NewCryptoKey(ctx, "key", &kms.CryptoKeyArgs{
		Name:           pulumi.String("orders"),
		KeyRing:        ring.ID(),
		RotationPeriod: pulumi.String("7776000s"),
		Labels:         pulumi.StringMap{"team": pulumi.String("payments")},
	})
	if err != nil {
		return err
	}
	version, err := kms.NewCryptoKeyVersion(ctx, "extra", &kms.CryptoKeyVersionArgs{CryptoKey: key.ID()})
	if err != nil {
		return err
	}
	ctx.Export("keyId", key.ID())
	ctx.Export("primary", key.Primaries.Index(pulumi.Int(0)).Name())
	ctx.Export("extraVersion", version.Name)
	return nil
}

func run(ctx context.Context, command, name string) (any, error) {
	stack, err := auto.SelectStackInlineSource(ctx, name, "kms-go", program, auto.WorkDir("."))
	if err != nil {
		return nil, err
	}
	if command == "preview" {
		result, err := stack.Preview(ctx)
		return result.ChangeSummary, err
	}
	result, err := stack.Up(ctx)
	return result.Summary.ResourceChanges, err
}

func main() {
	counts, err := run(context.Background(), os.Args[1], os.Args[2])
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(counts)
	}
	if err != nil {
		log.Fatal(err)
	}
}
