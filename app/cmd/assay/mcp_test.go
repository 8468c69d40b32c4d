//go:build unix

package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/gagliardetto/solana-go"
	"github.com/go-json-experiment/json"

	"assay/app/internal/apptest"
	"assay/casestudies"
	"assay/engine/certify"
	"assay/engine/enginetest"
	"assay/engine/run"
)

func TestTheOfficialMCPClientUsesEveryTool(t *testing.T) {
	t.Parallel()
	enginetest.Built(t, "casestudies", "built", "sandbox.json")
	wallet, folder := solana.NewWallet().PublicKey(), t.TempDir()
	chain := enginetest.SolanaChain{Slot: 7, Books: map[solana.PublicKey][]enginetest.SolanaAccount{
		wallet: {enginetest.PerpsPosition(wallet, enginetest.CustodySOL, 10_000, 100)},
	}}
	faulty, _ := casestudies.Sample()
	must(0, os.WriteFile(filepath.Join(folder, "config.json"), faulty, 0o600))(t)
	study := casestudies.Studies()[0]
	args := append([]string{"mcp", "--data-dir=data", "--out=kept"}, apptest.Offline...)
	setup := must(json.Marshal(map[string]any{
		"server": map[string]any{
			"command": must(os.Executable())(t), "cwd": folder, "env": map[string]string{"ASSAY_TEST_ROLE": "assay"},
			"args": append(args, "--solana-rpc="+enginetest.Serve(t, chain)),
		},
		"wallet": wallet, "studyConfig": string(study.Config), "studyHash": study.ReportHash,
	}))(t)
	saved := enginetest.Node(t, string(enginetest.Read(t, filepath.Join("testdata", "mcp-client.mjs"))), setup)

	bundle := must(os.Open(filepath.Join(string(saved), "bundle.tar.gz")))(t)
	defer bundle.Close()
	if checks := must(certify.Verify(must(run.ReadBundle(bundle))(t)))(t); !checks.Held() {
		t.Error(checks)
	}
}
