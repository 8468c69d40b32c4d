pragma solidity 0.8.30;

// Tokens that bend ERC-20.

import {Token} from "./Token.sol";

/// Burns 2% of every transfer.
contract FeeToken is Token("ODD", 18) {
    function _move(address from, address to, uint256 amount) internal override {
        super._move(from, address(0xdead), amount / 50);
        super._move(from, to, amount - amount / 50);
    }
}

/// As USDT does, it returns nothing, and changes an allowance only from or to zero.
contract TetherLikeToken is Token("ODD", 18) {
    function approve(address spender, uint256 amount) public override returns (bool) {
        require(amount == 0 || allowance[msg.sender][spender] == 0);
        return super.approve(spender, amount);
    }

    function _answer() internal pure override returns (bool) {
        assembly {
            stop()
        }
    }
}
