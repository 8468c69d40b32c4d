//go:build unix

package main

import (
	"bytes"
	"sync/atomic"
	"syscall"
	"testing"

	"assay/app/internal/apptest"
	"assay/engine/attest/attesttest"
	"assay/jobs/jobstest"
)

func TestAWorkerKilledAroundItsTransactionAttestsOnce(t *testing.T) {
	t.Parallel()
	for moment, delivered := range map[string]bool{"after the chain has it": true, "before the chain has it": false} {
		t.Run(moment, func(t *testing.T) {
			t.Parallel()
			chain := attesttest.Sepolia(t)
			var sending atomic.Bool
			killed := make(chan struct{})
			stalling := chain.Through(func(request []byte, pass func() []byte) []byte {
				// The first transaction registers the schema, and only the second holds attest's selector.
				if !bytes.Contains(request, []byte("eth_sendRawTransaction")) || !bytes.Contains(request, []byte("f17325e7")) {
					return pass()
				}
				if delivered {
					pass()
				}
				sending.Store(true)
				<-killed
				return nil
			})
			flags := []string{"--database-url=" + jobstest.Database(t), "--attester-key=" + attesttest.Key}
			first := spawn(t, service(t, "serve", append(flags, "--sepolia-rpc="+stalling)...))
			sample := apptest.Samples()[0]
			audit := first.client().Submit(sample.API, `{"visibility": "public", `+sample.Body[1:])
			apptest.Eventually(t, "the worker sends", sending.Load)
			first.signal(syscall.SIGKILL)
			close(killed)

			site := spawn(t, service(t, "serve", append(flags, "--sepolia-rpc="+chain.URL, "--lease=1s")...)).client()
			var now struct{ Attestation struct{ UID string } }
			apptest.Eventually(t, "the attestation is recorded", func() bool {
				site.Get(audit.API).Decode(&now)
				return now.Attestation.UID != ""
			})
			if landed := chain.Attested(); len(landed) != 1 || landed[0] != now.Attestation.UID || chain.Nonce("pending") != 2 {
				t.Errorf("the site has %s, and the chain has %q from %d transactions", now.Attestation.UID, landed, chain.Nonce("pending"))
			}
		})
	}
}
