about = 把整个会话或它的前若干轮复制为新会话
to_turn = 复制到这一轮为止 [默认值：所有轮次]
title = 分叉会话的标题 [默认值：原会话的标题]
dry_run = 只检查能否执行，不写入
after-help =
    分叉会话列在同一个工作区中，原会话不会改动。请先退出 DSH。

    示例:
      forge fork last
      forge fork e2f87a60 --to-turn 3 --title '第二次尝试'
