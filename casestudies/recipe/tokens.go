package main

import (
	"math/big"

	"github.com/ethereum/go-ethereum/common"

	"assay/casestudies/internal/genesis"
)

type tokens struct {
	usdc, weth genesis.Contract
	minter     genesis.Account
}

func deployTokens(chain *genesis.Chain) tokens {
	weth := chain.List("WETH", chain.Account("weth").Deploy(genesis.Read(".cache/npm/weth/build/contracts/WETH9.json")))

	const artifacts = "usdc/artifacts/hardhat"
	// The proxy keeps its admin from calling through it, so another account runs the token.
	admin, minter := chain.Account("usdc"), chain.Account("usdc minter")
	libraries := map[string]genesis.Contract{"SignatureChecker": admin.Deploy(hardhat(artifacts, "util/SignatureChecker"))}
	implementation := chain.List("FiatTokenV2_2", admin.Deploy(hardhat(artifacts, "v2/FiatTokenV2_2").Link(libraries)))
	proxy := chain.List("USDC", admin.Deploy(hardhat(artifacts, "v1/FiatTokenProxy"), implementation))
	usdc := implementation.At(proxy.Address)
	minter.Call(usdc, "initialize", "USD Coin", "USDC", "USD", 6, minter, minter, minter, minter)
	minter.Call(usdc, "initializeV2", "USD Coin")
	minter.Call(usdc, "initializeV2_1", minter)
	minter.Call(usdc, "initializeV2_2", []any{}, "USDC")
	minter.Call(usdc, "configureMinter", minter, dollars(1_000_000_000))
	return tokens{usdc, weth, minter}
}

// give mints USDC and wraps ether, so that both tokens' supplies stay true.
func (t tokens) give(holder common.Address, usdc, weth *big.Int) {
	t.minter.Call(t.usdc, "mint", holder, usdc)
	t.minter.Paying(weth).Call(t.weth, "deposit")
	t.minter.Call(t.weth, "transfer", holder, weth)
}

// Each lending market opens with one lender, who has borrowed half of its USDC against WETH.
var (
	lentUSDC     = dollars(10_000_000)
	lentWETH     = ether(5_000)
	borrowedUSDC = dollars(5_000_000)
)

// lender returns an account that holds the opening liquidity and has approved market to take it.
func (t tokens) lender(account genesis.Account, market genesis.Contract) genesis.Account {
	t.give(account.Address, lentUSDC, lentWETH)
	account.Call(t.usdc, "approve", market, lentUSDC)
	account.Call(t.weth, "approve", market, lentWETH)
	return account
}
