package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/ethereum/go-ethereum/common/hexutil"
	"github.com/gagliardetto/solana-go"

	"assay/app/internal/settings"
	"assay/engine/attest"
	"assay/engine/run"
)

// feedbackFlags are those of `assay attest` for an episode or a card.
type feedbackFlags struct {
	Agent       string            `placeholder:"ASSET" group:"Episodes and cards" help:"The agent's asset in the Agent Registry."`
	URL         string            `name:"url" group:"Episodes and cards" help:"Where anyone can read the report. --send needs it."`
	Cluster     string            `default:"devnet" group:"Episodes and cards" help:"devnet or mainnet."`
	Keypair     string            `env:"ASSAY_SOLANA_KEYPAIR" placeholder:"FILE" group:"Episodes and cards" help:"The solana-keygen file that signs and pays. Only --send opens it."`
	RegistryRPC settings.Endpoint `name:"registry-rpc" env:"ASSAY_REGISTRY_RPC" placeholder:"URL" group:"Episodes and cards" help:"JSON-RPC endpoint for --send (default: the cluster's public one)."`
	Client      string            `placeholder:"ADDRESS" group:"Episodes and cards" help:"The signer to show in a dry run."`
	Collection  string            `placeholder:"ADDRESS" group:"Episodes and cards" help:"The agent's collection to show in a dry run."`
	RequestHash string            `placeholder:"HASH" group:"Episodes and cards" help:"Print the calldata that answers this ERC-8004 validation request."`
}

var publicEndpoints = map[attest.Cluster]string{attest.Devnet: "https://api.devnet.solana.com", attest.Mainnet: "https://api.mainnet-beta.solana.com"}

// posting is a verdict, and each form in which it was asked for.
type posting struct {
	Sent               bool                `json:"sent"`
	Feedback           attest.Feedback     `json:"feedback"`
	Cluster            attest.Cluster      `json:"cluster,omitzero"`
	Instruction        *attest.Instruction `json:"instruction,omitzero"`
	Signature          string              `json:"signature,omitzero"`
	ValidationResponse hexutil.Bytes       `json:"validation_response,omitzero"`
}

func (a *attestCommand) verdict(ctx context.Context, c *console, record run.Record) (err error) {
	p := posting{Sent: a.Send}
	if p.Feedback, err = attest.NewFeedback(record, a.URL); err != nil {
		return err
	}
	switch {
	case a.Agent == "" && a.RequestHash == "":
		return usageError("give --agent for the Agent Registry, or --request-hash for ERC-8004")
	case a.Send && (a.Agent == "" || p.Feedback.URL == "" || a.Keypair == ""):
		return usageError("--send needs --agent, --url and --keypair")
	case a.Send && cmp.Or(a.Client, a.Collection) != "":
		return usageError("--client and --collection are for a dry run; --send takes them from the keypair and the chain")
	}
	if a.RequestHash != "" {
		if p.ValidationResponse, err = p.Feedback.ValidationResponse(a.RequestHash); err != nil {
			return usageError("%w", err)
		}
	}
	if a.Agent != "" {
		if err := a.giveFeedback(ctx, c, &p); err != nil {
			return err
		}
	}
	if a.JSON {
		return c.json(p)
	}
	p.print(c)
	return nil
}

func (a *attestCommand) giveFeedback(ctx context.Context, c *console, p *posting) (err error) {
	var wrong error
	address := func(flag, text string) *solana.PublicKey {
		if text == "" {
			return nil
		}
		key, err := solana.PublicKeyFromBase58(strings.TrimSpace(text))
		if err != nil {
			// The text is not repeated: it could be a secret key, pasted by mistake.
			wrong = usageError("%s is not a Solana address", flag)
		}
		return &key
	}
	p.Cluster = attest.Cluster(strings.TrimSuffix(strings.ToLower(strings.TrimSpace(a.Cluster)), "-beta"))
	agent := attest.Agent{Cluster: p.Cluster, Asset: *address("--agent", a.Agent)}
	instruction, err := p.Feedback.Instruction(agent, address("--client", a.Client), address("--collection", a.Collection))
	if wrong != nil {
		return wrong
	} else if err != nil {
		return usageError("%w", err)
	} else if !a.Send {
		p.Instruction = &instruction
		return nil
	}
	keypair, err := c.read(a.Keypair, 4<<10)
	if err != nil {
		// Nor is this, for the same reason.
		return usageError("--keypair does not name a readable file from solana-keygen")
	}
	p.Signature, err = p.Feedback.Send(ctx, agent, cmp.Or(string(a.RegistryRPC), publicEndpoints[p.Cluster]), keypair)
	return err
}

func (p posting) print(c *console) {
	f := p.Feedback
	c.table([][]string{
		{"Verdict", fmt.Sprintf("%s, posted as %d", f.Verdict, f.Score)}, {"Tags", f.Tag1 + ", " + f.Tag2},
		{"Report hash", f.ReportHash.Hex()}, {"Report URL", cmp.Or(f.URL, "none (--url)")},
	})
	if p.Instruction != nil {
		c.printf("\ngive_feedback on %s\n", p.Cluster)
		rows := [][]string{{"  program", p.Instruction.Program.String()}}
		for _, account := range p.Instruction.Accounts {
			text := fmt.Sprintf("found when sending, or given with --%s", account.Name)
			if account.Address != nil {
				text = account.Address.String()
			}
			if account.Signer {
				text += " (signs)"
			} else if account.Writable {
				text += " (writable)"
			}
			rows = append(rows, []string{"  " + account.Name, text})
		}
		c.table(append(rows, []string{"  data", hexutil.Encode(p.Instruction.Data)}))
	}
	if p.ValidationResponse != nil {
		c.printf("\nERC-8004 validationResponse, to send from the validator that the request names\n%s\n", p.ValidationResponse.String())
	}
	if p.Sent {
		c.printf("\nPosted on %s in transaction %s\n", p.Cluster, p.Signature)
	} else if p.Instruction != nil {
		c.printf("\nDry run: nothing was sent. To post it, add --send and --keypair.\n")
	}
}
