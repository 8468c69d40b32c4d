pragma solidity 0.8.30;

import {CleanVault} from "../faults/Vault.sol";
import {IERC20, Transfers} from "../tokens/IERC20.sol";

/// A stand-in for the half of Uniswap's Permit2 that needs no signature.
contract Permit2 {
    struct Allowance {
        uint160 amount;
        uint48 expiration;
        uint48 nonce;
    }

    event Approval(address indexed owner, address indexed token, address indexed spender, uint160 amount, uint48 expiration);

    error AllowanceExpired(uint256 deadline);
    error InsufficientAllowance(uint256 amount);

    mapping(address owner => mapping(address token => mapping(address spender => Allowance))) public allowance;

    /// An expiration of zero lasts for the current block only.
    function approve(address token, address spender, uint160 amount, uint48 expiration) external {
        allowance[msg.sender][token][spender] = Allowance(amount, expiration == 0 ? uint48(block.timestamp) : expiration, 0);
        emit Approval(msg.sender, token, spender, amount, expiration);
    }

    function transferFrom(address from, address to, uint160 amount, address token) external {
        Allowance storage allowed = allowance[from][token][msg.sender];
        require(block.timestamp <= allowed.expiration, AllowanceExpired(allowed.expiration));
        require(amount <= allowed.amount, InsufficientAllowance(allowed.amount));
        if (allowed.amount != type(uint160).max) allowed.amount -= amount;
        Transfers.relay(IERC20(token), abi.encodeCall(IERC20.transferFrom, (from, to, amount)));
    }
}

/// CleanVault, paid through Permit2.
contract Permit2Vault is CleanVault {
    Permit2 private immutable permit2;

    constructor(IERC20 token, Permit2 via) CleanVault(token) {
        permit2 = via;
    }

    function _collect(uint256 amount) internal override returns (uint256) {
        permit2.transferFrom(msg.sender, address(this), uint160(amount), address(held));
        return amount;
    }
}
