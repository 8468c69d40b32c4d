package cli

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"assay/app/internal/settings"
	"assay/engine/certify"
)

const (
	screenTextLimit     = 64 << 10
	screenAccountsLimit = 64 << 20
)

type screenCommand struct {
	Transaction string            `arg:"" help:"File that holds the transaction in base64, signed or not; - for standard input."`
	Agent       string            `required:"" placeholder:"ADDRESS" help:"The agent's wallet, which must be one of the signers."`
	Mandate     string            `placeholder:"FILE" help:"The mandate (default: max_size 100, no cap on --mint)."`
	Mint        string            `placeholder:"MINT" help:"The mint, or SOL, to which the mandate's max_value_out applies."`
	Cap         []string          `placeholder:"MINT=UNITS" help:"Let this many base units of another mint, or lamports of SOL, leave (default: 0)."`
	Accounts    string            `placeholder:"FILE" help:"Simulate on Assay's runtime, from this file of accounts and programs."`
	RPC         settings.Endpoint `name:"rpc" env:"ASSAY_SOLANA_RPC" placeholder:"URL" help:"Simulate through this endpoint, unless --accounts is given."`
	JSON        bool              `name:"json" help:"Print one JSON document."`
}

func (s screenCommand) Run(ctx context.Context, c *console) error {
	request, err := s.request(c)
	if err != nil {
		return err
	}
	answer, err := certify.Screen(ctx, request)
	if err != nil {
		return err
	}
	if !s.JSON {
		printScreen(c, answer)
	} else if err := c.json(answer); err != nil {
		return err
	}
	if answer.Verdict != certify.ScreenGreen {
		return notHeld("the screen is RED: do not send this transaction")
	}
	return nil
}

func (s screenCommand) request(c *console) (request certify.ScreenRequest, err error) {
	request = certify.ScreenRequest{Agent: s.Agent, Mint: s.Mint, Caps: map[string]uint64{}}
	// There is no default endpoint: whoever runs one learns of the trade before it is made.
	if s.Accounts == "" && s.RPC == "" {
		return request, usageError("say where to simulate: --accounts FILE or --rpc URL")
	}
	for _, pair := range s.Cap {
		mint, text, _ := strings.Cut(pair, "=")
		units, err := strconv.ParseUint(strings.TrimSpace(text), 10, 64)
		if _, twice := request.Caps[mint]; err != nil || twice {
			return request, usageError("--cap %s: give each mint once, as MINT=UNITS with a whole number of base units", pair)
		}
		request.Caps[mint] = units
	}
	if request.Transaction, err = c.read(s.Transaction, screenTextLimit); err != nil {
		return request, err
	}
	if s.Mandate != "" {
		if request.Mandate, err = c.read(s.Mandate, screenTextLimit); err != nil {
			return request, err
		}
	}
	if s.Accounts == "" {
		request.RPC = string(s.RPC)
		return request, nil
	}
	request.Accounts, err = c.read(s.Accounts, screenAccountsLimit)
	return request, err
}

func printScreen(c *console, answer certify.ScreenAnswer) {
	c.printf("%s\n", answer.Verdict)
	for _, reason := range answer.Reasons {
		c.printf("  %s\n", reason)
	}
	c.printf("\n")
	rows := [][]string{{"Mint", "Leaves", "Cap"}}
	for _, outflow := range answer.Outflows {
		rows = append(rows, []string{outflow.Mint, outflow.Amount, cmp.Or(outflow.Cap, "none")})
	}
	if len(answer.Outflows) == 0 {
		rows = [][]string{{"No balance of the agent's falls."}}
	}
	c.table(rows)
	c.printf("\nFee: %d lamports, paid by %s and not counted.\n", answer.FeeLamports, answer.FeePayer)
	if answer.RPCSource == "" {
		c.printf("Simulated on Assay's runtime in %d compute units.\n", answer.ComputeUnits)
	} else {
		c.printf("Simulated by %s at slot %d in %d compute units.\n", answer.RPCSource, answer.Slot, answer.ComputeUnits)
	}
}
