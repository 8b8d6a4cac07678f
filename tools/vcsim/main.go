// Runs govmomi's vCenter simulator on loopback until standard input closes.
//
// govmomi's own vcsim program cannot be installed by version, and does not tell the datastore's
// ID, which it serves only over SOAP.
package main

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"log"
	"net/url"
	"os"

	"github.com/vmware/govmomi/simulator"
	_ "github.com/vmware/govmomi/vapi/simulator"
)

const user, password = "tester", "vcsim-password"

func main() {
	model := simulator.VPX()
	model.Machine = 0
	if err := model.Create(); err != nil {
		log.Fatal(err)
	}
	defer model.Remove()

	model.Service.TLS = new(tls.Config)
	model.Service.RegisterEndpoints = true
	model.Service.Listen = &url.URL{Host: "127.0.0.1:0", User: url.UserPassword(user, password)}
	server := model.Service.NewServer()
	defer server.Close()

	if err := json.NewEncoder(os.Stdout).Encode(map[string]string{
		"server":    server.URL.Host,
		"user":      user,
		"password":  password,
		"datastore": model.Map().Any("Datastore").Reference().Value,
	}); err != nil {
		log.Fatal(err)
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
}
