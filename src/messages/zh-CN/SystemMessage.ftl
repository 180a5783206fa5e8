CausedBy = { $context }：{ $cause }
OsError = { $description }（系统错误 { $code }）
