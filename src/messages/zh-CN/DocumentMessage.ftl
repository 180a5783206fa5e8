Instructions =
    修改任意标记行下方的文本，然后保存并关闭此文件。
    要删除某个块，请连同标记行和文本一起删除；删除工具调用时，其结果也会一并删除。
    不要修改或移动以 @@@ 开头的行。
    <U+001B> 这样的写法表示控制字符。如需取消，不保存直接关闭即可。
EarlierTurnsOmitted = 文档从第 { $first_turn } 轮开始。如需更多轮次，请加上 --turns A..B；--turns .. 表示全部。
NoEditableBlocks = 所选轮次中没有模型可见且可以编辑的块
NoEditableBlocksHint = 可用 `forge show { $path }` 查看各轮次
TooLarge = 这些轮次的文本超过了单个文档的上限 { $limit_mib } MiB
TooLargeHint = 请用 --turns A..B 少选一些轮次
AtLine = 文档第 { $line } 行：{ $message }
BeginMarkerExpected = 此处应为标记 `@@@ begin …`，但它已缺失或被修改
BeginMarkerHint = 请按 `forge edit --print` 的输出还原这一行；它前面只能有以 # 开头的行
WrongEncoding = `encoding=` 后面的字符变了，其他非 ASCII 文本很可能也已成为乱码
WrongEncodingHint = 请重新输出文档并保存为 UTF-8；在 PowerShell 中请先运行 `[Console]::OutputEncoding = [Text.Encoding]::UTF8`
EndMarkerMissing = 缺少结束标记，文档可能被截断了
EndMarkerHint = 如果确实要删除文档中缺少的所有块，请在末尾加上这一行：{ $marker }
InvalidMarker = 标记被修改了
RestoreMarkerHint = 请还原这一行：{ $marker }
RestoreAnyMarkerHint = 请按 `forge edit --print` 的输出还原
MarkerOutOfOrder = 标记重复或顺序不对
MarkerOutOfOrderHint = 每个标记只能出现一次，且须保持原有顺序；添加块请用 `forge insert`
TextOutsideBlock = 这段文本不在任何块的标记之下
TextOutsideBlockHint = 请把它移到某个块的标记之下，或将其删除
AmbiguousText = 缺少块 { $address } 的标记，这段文本会并入上一个块
AmbiguousTextHint =
    如果文本属于该块，请在它上方恢复这一行：{ $marker }
    如果文本属于上一个块，请在它下方添加这一行：{ $drop_marker }
BlankText = 块 { $address } 没有文本
BlankTextHint = 请输入文本；如果要删除该块，请把标记也删除
Stale = 该文档来自其他会话，或其中的块在文档生成之后发生了变化
StaleHint = 请用 `forge edit { $path } --turns { $turns }` 生成新文档，再把你的改动复制过去
TerminalRequired = 没有可供运行编辑器的终端
TerminalRequiredHint = 请用 --print 输出文档，编辑后再用 --file 应用
EditAgainPrompt = 返回编辑器？
DocumentKept = 你的文档已保留，可通过 `--file { $path }` 继续使用
