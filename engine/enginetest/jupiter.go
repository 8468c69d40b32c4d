package enginetest

import (
	"encoding/binary"
	"encoding/hex"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/gagliardetto/solana-go"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Addresses of Jupiter Perps on mainnet, written out apart from the reader that they test.
var (
	PerpsProgram = solana.MPK("PERPHjGBqRHArX4DySjwM6UJHiR3sWAatqfdBS2qQJu")
	PerpsPool    = solana.MPK("5BUwFW4nRbftYTDMbgxykoFWqWHPzahFSNAaaaJtVKsq")
	CustodySOL   = solana.MPK("7xS2gz2bTp3fwCC7knJvUWTEU9Tycczu6VhJYKgi1wdz")
	CustodyBTC   = solana.MPK("5Pv3gM9JrFFH883SWAhvJC9RPYmo8UNxuFtv5bMMALkm")
	CustodyUSDC  = solana.MPK("G18jKKXQwBbrHeiK3C9MRXhkHsLHf7XgCSisykV46EZa")
	FeedSOL      = solana.MPK("FYq2BWQ1V5P1WFBqr3qB2Kb5yHVvSv7upzKodgQE5zXh")
)

// SolanaAccount is an account that a SolanaChain serves.
type SolanaAccount struct {
	Address, Owner solana.PublicKey
	Lamports       uint64
	Data           []byte
}

func anchorAccount(address, owner solana.PublicKey, size int, discriminator string) SolanaAccount {
	a := SolanaAccount{Address: address, Owner: owner, Data: make([]byte, size)}
	_, _ = hex.Decode(a.Data, []byte(discriminator))
	return a
}

// With returns a after writing a little-endian u64 at an offset.
func (a SolanaAccount) With(offset int, n uint64) SolanaAccount {
	binary.LittleEndian.PutUint64(a.Data[offset:], n)
	return a
}

// PerpsPosition makes a position in whole dollars, short if size is negative, with a fifth of its size as collateral.
func PerpsPosition(wallet, custody solana.PublicKey, size int64, entry uint64) SolanaAccount {
	side, collateral := byte(1), custody
	if size < 0 {
		side, collateral, size = 2, CustodyUSDC, -size
	}
	seeds := [][]byte{[]byte("position"), wallet[:], PerpsPool[:], custody[:], collateral[:], {side}}
	address, _, _ := solana.FindProgramAddress(seeds, PerpsProgram)
	a := anchorAccount(address, PerpsProgram, 216, "aabc8fe47a40f7d0")
	for i, key := range seeds[1:5] {
		copy(a.Data[8+32*i:], key)
	}
	a.Data[152] = side
	return a.With(153, entry*1e6).With(161, uint64(size)*1e6).With(169, uint64(size)*1e6/5)
}

// PerpsSOLMarket makes the SOL and USDC custodies, with a 6 bps close fee and no interest, and SOL's feed.
func PerpsSOLMarket(price uint64, at time.Time) []SolanaAccount {
	custody := func(address solana.PublicKey) SolanaAccount {
		return anchorAccount(address, PerpsProgram, 2000, "01b830515d833f91").With(304, 6).With(278, uint64(at.Unix()))
	}
	sol := custody(CustodySOL)
	feed := anchorAccount(FeedSOL, solana.MPK("DoVEsk76QybCEHQGzkvYPWLQu9gzNoZZZt3TPiL597e"), 394, "70f98bd9d7d0f936")
	copy(sol.Data[40:], solana.WrappedSol[:])
	copy(sol.Data[384:], FeedSOL[:])
	copy(feed.Data[8:], solana.WrappedSol[:])
	feed.Data[176] = 256 - 8
	return []SolanaAccount{sol, custody(CustodyUSDC), feed.With(168, price*1e8).With(177, uint64(at.Unix()))}
}

// SolanaChain answers getProgramAccounts and getMultipleAccounts.
type SolanaChain struct {
	Slot uint64
	// Books is what getProgramAccounts lists for the wallet in its filter, right or wrong.
	Books    map[solana.PublicKey][]SolanaAccount
	Accounts []SolanaAccount
}

// Serve serves handler on loopback until the test ends, and returns its URL.
func Serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func (c SolanaChain) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	type object = map[string]any
	var (
		call struct {
			Method string            `json:"method"`
			Params [2]jsontext.Value `json:"params"`
		}
		config struct {
			Filters []struct {
				Memcmp struct {
					Offset int    `json:"offset"`
					Bytes  string `json:"bytes"`
				} `json:"memcmp"`
			} `json:"filters"`
		}
		keys  []solana.PublicKey
		value []any
	)
	if json.UnmarshalRead(r.Body, &call) != nil || json.Unmarshal(call.Params[1], &config) != nil ||
		call.Method == "getMultipleAccounts" && json.Unmarshal(call.Params[0], &keys) != nil {
		http.Error(w, "not a call that this chain answers", http.StatusBadRequest)
		return
	}
	wire := func(a SolanaAccount) object {
		return object{"owner": a.Owner, "lamports": a.Lamports, "data": []any{a.Data, "base64"}, "rentEpoch": ^uint64(0)}
	}
	for _, filter := range config.Filters {
		if filter.Memcmp.Offset == 8 {
			for _, a := range c.Books[solana.MPK(filter.Memcmp.Bytes)] {
				value = append(value, object{"pubkey": a.Address, "account": wire(a)})
			}
		}
	}
	for i, key := range keys {
		value = append(value, nil)
		for _, a := range c.Accounts {
			if a.Address == key {
				value[i] = wire(a)
			}
		}
	}
	_ = json.MarshalWrite(w, object{"jsonrpc": "2.0", "id": 1, "result": object{"context": object{"slot": c.Slot}, "value": value}})
}
