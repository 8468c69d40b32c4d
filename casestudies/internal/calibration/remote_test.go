package calibration

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"assay/casestudies/internal/genesis"
	"assay/engine/audit"
	"assay/engine/audit/config"
	"assay/engine/enginetest"
	"assay/engine/run"
)

const baseBlock = 40_000_000

// asBase serves a chain from Anvil under Base's chain id, and points cfg at it.
func asBase(t *testing.T, chain *genesis.Chain, cfg *config.Config) audit.Options {
	var state struct {
		Alloc jsontext.Value `json:"alloc"`
	}
	if err := json.Unmarshal(chain.JSON(), &state); err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "genesis.json")
	document := fmt.Appendf(nil, `{"config": {"chainId": 8453}, "number": "%#x", "timestamp": "%#x", "gasLimit": "0x3938700", "alloc": %s}`, baseBlock, audit.SandboxTimestamp, state.Alloc)
	if err := os.WriteFile(file, document, 0o600); err != nil {
		t.Fatal(err)
	}
	cfg.Chain, cfg.Block = config.Base, new(config.Whole(baseBlock))
	return audit.Options{Endpoints: map[string]string{config.Base: enginetest.Anvil(t, "--init", file, "--chain-id", "8453", "--number", strconv.Itoa(baseBlock))}}
}

type reply struct {
	status int
	body   string
}

// registry answers by the address at the end of the path.
func registry(t *testing.T, known map[string]reply, otherwise reply) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer, ok := known[path.Base(r.URL.Path)]
		if !ok {
			answer = otherwise
		}
		w.WriteHeader(answer.status)
		fmt.Fprint(w, answer.body)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestRegistries(t *testing.T) {
	t.Parallel()
	chain := genesis.New()
	owner := chain.Account("owner")
	token := owner.Deploy(ours("Token"), "COIN", 18)
	logic := owner.Deploy(ours("CleanVault"), token)
	proxy := owner.Deploy(ours("Eip1967Proxy"), logic)
	cfg := vaultAt(proxy, token)
	cfg.Agents = []string{config.Careful}
	node := asBase(t, chain, &cfg)
	with := func(sourcify, blockscout string) audit.Options {
		options := node
		options.Registries = audit.Registries{Sourcify: sourcify, Blockscout: map[string]string{config.Base: blockscout}}
		return options
	}

	// Sourcify knows only the proxy, and wrongly says that it is none.
	sourcify := registry(t, map[string]reply{
		proxy.Hex(): {200, fmt.Sprintf(`{"match":"match","abi":%s,"proxyResolution":{"isProxy":false}}`, ours("Eip1967Proxy").ABI)},
	}, reply{404, `{"match":null}`})
	blockscout := func(verified bool) string {
		return registry(t, map[string]reply{
			logic.Hex(): {200, fmt.Sprintf(`{"is_verified":%t,"abi":%s}`, verified, ours("CleanVault").ABI)},
		}, reply{404, `{"message":"Not found"}`})
	}

	r := audited(t, cfg, with(sourcify, blockscout(true)))
	r.wantFindings("upgradeable-proxy low")
	if got := r.Contracts[0]; got.ABISource != "sourcify" || got.Proxy.Implementations[0].ABISource != "blockscout" || len(r.Supplied.ABIs) != 0 {
		t.Errorf("the sources are %+v and %+v", got, got.Proxy)
	}
	if strings.Contains(string(r.record.Report), "127.0.0.1") {
		t.Error("the report names an endpoint")
	}

	audited(t, cfg, with(sourcify, blockscout(false))).wantFindings("unverified-source high", "error-opacity medium", "upgradeable-proxy low")

	challenge := registry(t, nil, reply{403, "<html><title>Just a moment...</title></html>"})
	_, err := audit.Run(t.Context(), parsed(t, cfg), with(sourcify, challenge))
	if err == nil || !strings.Contains(err.Error(), "Blockscout") || !strings.Contains(err.Error(), "403") || errors.Is(err, run.ErrUnavailable) {
		t.Errorf("a registry's challenge page gave %v, want a lasting failure that names it", err)
	}

	// With its ABI in the config, a contract needs no registry.
	cfg.Contracts[0].ABI = ours("CleanVault").ABI
	if r := audited(t, cfg, with(challenge, challenge)); len(r.Supplied.ABIs) != 1 {
		t.Errorf("the supplied ABI is not marked: %+v", r.Supplied)
	}
}
