package settings

import (
	"strings"

	"assay/engine/attest"
)

// Attester is the key that attests audits on Sepolia.
type Attester struct {
	AttesterKey string   `env:"ASSAY_ATTESTER_KEY" placeholder:"HEX" group:"Attestation" help:"Private key that attests audits to EAS on Sepolia. Use it for nothing else (default: none, and nothing is attested)."`
	SepoliaRPC  Endpoint `name:"sepolia-rpc" env:"ASSAY_SEPOLIA_RPC" default:"https://ethereum-sepolia-rpc.publicnode.com" group:"Attestation" help:"JSON-RPC endpoint for Sepolia."`
}

// EAS returns nil where no key is set.
func (a Attester) EAS() (*attest.EAS, error) {
	if strings.TrimSpace(a.AttesterKey) == "" {
		return nil, nil
	}
	return attest.NewEAS(string(a.SepoliaRPC), a.AttesterKey)
}
