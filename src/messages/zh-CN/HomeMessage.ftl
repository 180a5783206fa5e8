CannotList = 无法列出 { $path } 的内容
CannotLock = 无法锁定 { $path }
CannotRead = 无法读取 { $path }
OlderGeneration = { $file_name } 是迁移前的旧日志，DSH 已不再读取
OlderGenerationHint = 请使用当前的日志 { $quoted_path }
ImportedBySqlite = 该会话已导入 DSH 的 SQLite 存储，它的日志不再被读取
ImportedBySqliteHint = forge 可以显示旧日志，但不能修改数据库
