WouldHave = 将会{ $summary }

RewrittenBlock = 改写 { $address }（{ TERM($kind) }）
Undone = 撤销上一次更改（{ $summary }）

LogWouldMove = 日志将会移到 { $target }
LogWouldBecomeBackup = { $path } 将会转为备份
HeaderWouldBeCopied = 将会从 { $file_name } 复制文件头
CwdWouldBeSet = 工作目录将会设为 --cwd 指定的 { $cwd }
SeqsWouldChange = 修复后序号将会变化，但以下未知类型的事件中对序号的引用不会更新：{ $type_names }
BackupWouldBeUsed = 将会从 { $path } 取回丢失的条目
DefaultsWouldBeUsed = 没有备份，因此修复后工作区将使用默认标题，已归档的会话可能重新出现在列表中
HostWouldRegroup = 修复后，DSH 下次启动时将会把不属于任何工作区的会话按目录重新分组
