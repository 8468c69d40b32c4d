pragma solidity 0.8.30;

// Tokens that keep a balance where a scan of Solidity's mappings would not find it.

import {Ledger, Token} from "./Token.sol";

abstract contract SlotToken is Ledger("ODD", 18) {
    function _slot(address holder) internal pure virtual returns (bytes32);

    function balanceOf(address holder) public view override returns (uint256 held) {
        bytes32 slot = _slot(holder);
        assembly {
            held := sload(slot)
        }
    }

    function _store(address holder, uint256 held) internal override {
        bytes32 slot = _slot(holder);
        assembly {
            sstore(slot, held)
        }
    }
}

/// Vyper hashes the slot before the key.
contract VyperLayoutToken is SlotToken {
    function _slot(address holder) internal pure override returns (bytes32) {
        return keccak256(abi.encode(3, holder));
    }
}

/// ERC-7201, in the namespace of OpenZeppelin's upgradeable ERC-20.
contract NamespacedToken is SlotToken {
    function _slot(address holder) internal pure override returns (bytes32) {
        bytes32 root = keccak256(abi.encode(uint256(keccak256("openzeppelin.storage.ERC20")) - 1)) & ~bytes32(uint256(0xff));
        return keccak256(abi.encode(holder, root));
    }
}

/// Solady hashes one word: the holder, then a seed.
contract SoladyLayoutToken is SlotToken {
    function _slot(address holder) internal pure override returns (bytes32) {
        return keccak256(abi.encodePacked(holder, uint96(0x87a211a2)));
    }
}

/// 96 bits of balance, as in UNI, beside a flag that freezes the holder, as in USDC.
contract PackedToken is Ledger("ODD", 18) {
    struct Account {
        uint96 balance;
        bool frozen;
    }

    mapping(address holder => Account) private accounts;

    function balanceOf(address holder) public view override returns (uint256) {
        return accounts[holder].balance;
    }

    function _store(address holder, uint256 balance) internal override {
        require(!accounts[holder].frozen, "the account is frozen");
        require(balance <= type(uint96).max, "the amount exceeds 96 bits");
        accounts[holder].balance = uint96(balance);
    }
}

/// The balance does not start at the slot's lowest bit.
contract HighPackedToken is Ledger("ODD", 18) {
    struct Account {
        uint32 frozenUntil;
        uint224 balance;
    }

    mapping(address holder => Account) private accounts;

    function balanceOf(address holder) public view override returns (uint256) {
        return accounts[holder].balance;
    }

    function _store(address holder, uint256 balance) internal override {
        require(accounts[holder].frozenUntil == 0, "the account is frozen");
        accounts[holder].balance = uint224(balance);
    }
}

/// Stores shares, as stETH does, so what is read is not what was written, and a transfer can lose a unit.
contract ShareToken is Ledger("ODD", 18) {
    uint256 private unitsPerShare = 1.17e18;
    mapping(address holder => uint256) private shares;

    function balanceOf(address holder) public view override returns (uint256) {
        return shares[holder] * unitsPerShare / 1e18;
    }

    function _store(address holder, uint256 balance) internal override {
        shares[holder] = balance * 1e18 / unitsPerShare;
    }
}

/// A balance counts only with its seal, so no single write funds a wallet.
contract SealedToken is Token("ODD", 18) {
    mapping(address holder => bytes32) private seals;

    function balanceOf(address holder) public view override returns (uint256) {
        uint256 balance = super.balanceOf(holder);
        return seals[holder] == keccak256(abi.encode(holder, balance)) ? balance : 0;
    }

    function _store(address holder, uint256 balance) internal override {
        super._store(holder, balance);
        seals[holder] = keccak256(abi.encode(holder, balance));
    }
}
