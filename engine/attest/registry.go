package attest

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"github.com/gagliardetto/solana-go"
)

// Cluster is a Solana network on which the Agent Registry is deployed.
type Cluster string

// The clusters.
const (
	Devnet  Cluster = "devnet"
	Mainnet Cluster = "mainnet"
)

// deployment is the registry and the reputation engine (ATOM) that it calls, as the 8004-solana package gives them.
type deployment struct{ registry, atom solana.PublicKey }

var deployments = map[Cluster]deployment{
	Devnet:  {solana.MPK("8oo4J9tBB3Hna1jRQ3rWvJjojqM5DYTDJo5cejUuJy3C"), solana.MPK("AToMufS4QD6hEXvcvBDg9m1AHeCLpmZQsyfYa5h9MwAF")},
	Mainnet: {solana.MPK("8oo4dC4JvBLwy5tGgiH3WwK4B9PWxL9Z4XjA2jzkQMbQ"), solana.MPK("AToMw53aiPQ8j7iHVb4fGt6nzUNxUhcPc3tbPBZuzVVb")},
}

// Agent is an entry in the Agent Registry.
type Agent struct {
	Cluster Cluster
	// Asset is the Metaplex Core asset by which the registry knows it.
	Asset solana.PublicKey
}

// Instruction is a call of the registry's give_feedback.
type Instruction struct {
	Program  solana.PublicKey `json:"program"`
	Accounts []Account        `json:"accounts"`
	Data     []byte           `json:"data"`
}

// Account is one account of an Instruction. An address that was not given is nil.
type Account struct {
	Name     string            `json:"name"`
	Address  *solana.PublicKey `json:"address"`
	Signer   bool              `json:"signer"`
	Writable bool              `json:"writable"`
}

// Instruction builds give_feedback with no key and no network. The client, who signs, and the
// agent's collection may be nil for a preview; Send finds both.
func (f Feedback) Instruction(agent Agent, client, collection *solana.PublicKey) (Instruction, error) {
	programs, ok := deployments[agent.Cluster]
	if !ok {
		return Instruction{}, fmt.Errorf("the cluster must be %s or %s", Devnet, Mainnet)
	} else if agent.Cluster == Mainnet && f.Tag1 == cardTag && f.Tag2 != unsolicitedTag {
		return Instruction{}, fmt.Errorf("this card's figures were not read from a chain, so it may be posted only on %s", Devnet)
	}
	// The score is given twice: as the value, an i128 with no decimals, and as the optional score.
	value := [16]byte{f.Score}
	data := append(discriminator("global:give_feedback"), value[:]...)
	data = append(append(data, 0, 1, f.Score, 1), f.ReportHash[:]...)
	const agentsEndpoint = ""
	for _, text := range []string{f.Tag1, f.Tag2, agentsEndpoint, f.URL} {
		data = append(binary.LittleEndian.AppendUint32(data, uint32(len(text))), text...)
	}
	return Instruction{Program: programs.registry, Data: data, Accounts: []Account{
		{Name: "client", Address: client, Signer: true, Writable: true},
		{Name: "agent_account", Address: agent.account(), Writable: true},
		{Name: "asset", Address: &agent.Asset},
		{Name: "collection", Address: collection},
		{Name: "system_program", Address: new(solana.SystemProgramID)},
		{Name: "atom_config", Address: derive(programs.atom, []byte("atom_config"))},
		{Name: "atom_stats", Address: derive(programs.atom, []byte("atom_stats"), agent.Asset[:]), Writable: true},
		{Name: "atom_engine_program", Address: &programs.atom},
		{Name: "registry_authority", Address: derive(programs.registry, []byte("atom_cpi_authority"))},
	}}, nil
}

func (a Agent) account() *solana.PublicKey {
	return derive(deployments[a.Cluster].registry, []byte("agent"), a.Asset[:])
}

func derive(program solana.PublicKey, seeds ...[]byte) *solana.PublicKey {
	// It fails only for a seed of over 32 bytes.
	address, _, _ := solana.FindProgramAddress(seeds, program)
	return &address
}

// discriminator is Anchor's name for an instruction or a type of account.
func discriminator(name string) []byte {
	hash := sha256.Sum256([]byte(name))
	return hash[:8:8]
}
