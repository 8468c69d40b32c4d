pragma solidity 0.8.30;

// Contracts that cost as much to audit as they can. The vaults are CleanVault with one change.

import {CleanVault} from "../faults/Vault.sol";
import {IERC20} from "../tokens/IERC20.sol";
import {Token} from "../tokens/Token.sol";

uint256 constant MEGABYTES = 2 << 20;
// Enough gas to finish a deposit once the waste is done.
uint256 constant SPARE = 400_000;

contract LoopingVault is CleanVault {
    constructor(IERC20 token) CleanVault(token) {}

    function _collect(uint256 amount) internal view override returns (uint256) {
        while (gasleft() > 0) {}
        return amount;
    }
}

contract HugeReturnVault is CleanVault {
    constructor(IERC20 token) CleanVault(token) {}

    function deposit(address token, uint256 amount, address receiver) public override {
        super.deposit(token, amount, receiver);
        assembly {
            return(0, MEGABYTES)
        }
    }
}

contract HugeRevertVault is CleanVault {
    constructor(IERC20 token) CleanVault(token) {}

    function _collect(uint256 amount) internal view override returns (uint256) {
        if (gasleft() > 0) revert(string(new bytes(MEGABYTES / 4)));
        return amount;
    }
}

/// Reads a new slot for as long as its gas lasts, and different ones in every transaction.
contract EndlessStorageVault is CleanVault {
    constructor(IERC20 token) CleanVault(token) {}

    function _collect(uint256 amount) internal override returns (uint256) {
        bytes32 slot = keccak256(abi.encode(msg.data, block.number));
        while (gasleft() > SPARE) {
            // Each slot follows from the last one's value, so none can be fetched ahead.
            assembly {
                mstore(0, add(slot, sload(slot)))
                slot := keccak256(0, 32)
            }
        }
        return super._collect(amount);
    }
}

/// Fills the trace: tens of thousands of calls, each handed the same 64 KiB at almost no cost.
contract EndlessCallsVault is CleanVault {
    constructor(IERC20 token) CleanVault(token) {}

    function _collect(uint256 amount) internal override returns (uint256) {
        while (gasleft() > SPARE) {
            assembly {
                pop(staticcall(0, 0xdead, 0, 65536, 0, 0))
            }
        }
        return super._collect(amount);
    }
}

contract EndlessEventsVault is CleanVault {
    constructor(IERC20 token) CleanVault(token) {}

    function _collect(uint256 amount) internal override returns (uint256) {
        while (gasleft() > SPARE) emit Deposited(msg.sender, 0);
        return super._collect(amount);
    }
}

contract LoopingToken is Token("ODD", 18) {
    function balanceOf(address) public view override returns (uint256) {
        while (gasleft() > 0) {}
        return 0;
    }
}
