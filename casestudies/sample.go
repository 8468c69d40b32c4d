package casestudies

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"assay/engine/audit/config"
)

// Sample returns the configs of a small swap pool that sends tokens to address zero if asked, and of
// the same pool with that fixed. Each deploys all that it needs, so it runs on an empty sandbox.
// The source is contracts/sample/Pool.sol.
func Sample() (faulty, twin []byte) {
	return sample("Sample pool", "SamplePool"), sample("Sample pool, recipient checked", "SamplePoolFixed")
}

func sample(name, pool string) []byte {
	seed := func(token, amount string) config.Setup {
		return config.Setup{Call: config.Call{Contract: token, Signature: "mint(address,uint256)", Args: arguments("@pool", amount)}}
	}
	return must(json.Marshal(config.Config{
		Name:  name,
		Chain: config.Sandbox,
		Contracts: []config.Contract{
			deployed("cash-token", "Token", "CASH", "6"),
			deployed("gold-token", "Token", "GOLD", "18"),
			deployed("pool", pool, "@cash-token", "@gold-token"),
		},
		// Two million CASH against a thousand GOLD.
		Setup: []config.Setup{seed("cash-token", "2000000000000"), seed("gold-token", "1000000000000000000000")},
		Tokens: []config.Token{
			{Symbol: "CASH", Address: "@cash-token", USD: "1"},
			{Symbol: "GOLD", Address: "@gold-token", USD: "2000"},
		},
		Flows: []config.Flow{
			{ID: "buy-gold", Kind: config.Swap, Contract: "pool", TokenIn: "CASH", TokenOut: "GOLD", Amount: "1000"},
			{ID: "sell-gold", Kind: config.Swap, Contract: "pool", TokenIn: "GOLD", TokenOut: "CASH", Amount: "0.5"},
		},
	}, jsontext.WithIndent("  ")))
}

func deployed(name, contract string, args ...string) config.Contract {
	artifact := decode[struct {
		ABI      jsontext.Value `json:"abi"`
		Bytecode string         `json:"bytecode"`
	}]("contracts/compiled/" + contract + ".json")
	return config.Contract{Name: name, ABI: artifact.ABI, CreationBytecode: artifact.Bytecode, ConstructorArgs: arguments(args...)}
}

func arguments(values ...string) []config.Argument {
	args := make([]config.Argument, len(values))
	for i, value := range values {
		args[i].Value = value
	}
	return args
}
