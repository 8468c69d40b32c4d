package main

import (
	"github.com/ethereum/go-ethereum/crypto"

	"assay/casestudies/internal/genesis"
)

func deployMorpho(chain *genesis.Chain, coins tokens) {
	owner := chain.Account("morpho")
	morpho := chain.List("Morpho", owner.Deploy(genesis.Read(".cache/solc/morpho/Morpho.json"), owner))
	// Morpho's price is of one base unit of collateral in base units of the loan token, times 10^36.
	oracle := owner.Deploy(ours("FixedOracle"), genesis.Units(etherPrice, 36+6-18))
	rates := owner.Deploy(ours("LinearRateModel"))
	lltv := genesis.Units(86, 16)
	market := []any{coins.usdc, coins.weth, oracle, rates, lltv}
	owner.Call(morpho, "enableIrm", rates)
	owner.Call(morpho, "enableLltv", lltv)
	owner.Call(morpho, "createMarket", market)
	// A market's id is the hash of its five fields.
	chain.Markets = append(chain.Markets, crypto.Keccak256Hash(morpho.Calldata("createMarket", market)[4:]))

	lender := coins.lender(chain.Account("morpho lender"), morpho)
	lender.Call(morpho, "supply", market, lentUSDC, 0, lender, "")
	lender.Call(morpho, "supplyCollateral", market, lentWETH, lender, "")
	lender.Call(morpho, "borrow", market, borrowedUSDC, 0, lender, lender)
}
