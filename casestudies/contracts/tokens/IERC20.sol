pragma solidity 0.8.30;

interface IERC20 {
    function decimals() external view returns (uint8);
    function balanceOf(address holder) external view returns (uint256);
    function allowance(address holder, address spender) external view returns (uint256);
    function transfer(address to, uint256 amount) external returns (bool);
    function transferFrom(address from, address to, uint256 amount) external returns (bool);
}

library Transfers {
    function push(IERC20 token, address to, uint256 amount) internal {
        relay(token, abi.encodeCall(token.transfer, (to, amount)));
    }

    /// Takes amount from the caller.
    function pull(IERC20 token, uint256 amount) internal {
        relay(token, abi.encodeCall(token.transferFrom, (msg.sender, address(this), amount)));
    }

    /// Accepts a token that returns nothing, and passes a token's revert on unchanged.
    function relay(IERC20 token, bytes memory call) internal {
        (bool ok, bytes memory result) = address(token).call(call);
        if (ok && (result.length == 0 || abi.decode(result, (bool)))) return;
        assembly {
            revert(add(result, 32), mload(result))
        }
    }
}
